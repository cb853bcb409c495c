"""`run` on Apache Kafka beside the lean River pipeline and a Quix Streams join, on the same events.

    python -m benchmarks.streaming [--events 6000000] [--runs 3] [--only batched single avro]

`run` has three windows, two segments and all alerts on, and commits to disk. Catching up is timed from
the end of each program's imports, and ours until the figures hold every event. The two take turns.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from bisect import bisect_left
from functools import partial
from pathlib import Path
from threading import Thread

from benchmarks.processes import PEERS, PEERS_PYTHON, heading, require_peers, row, run
from benchmarks.topics import PARTITIONS, append_lines, as_sent, catch_up, produce, scrape
from monitor.simulator.events import daily_events
from monitor.simulator.scenarios import settings_for
from monitor.simulator.stream import Stream
from monitor.times import iso
from tests.support.broker import Broker, why_no_broker
from tests.support.registry import SchemaRegistry
from tests.support.running import Running

DAYS = 40
CASES = {  # with the days that are sent, since some take far longer to produce
    "batched": ("JSON, large batches", DAYS),
    "single": ("JSON, one record a batch", 10),
    "avro": ("Avro, large batches", 20),
}
QUIX_MESSAGES = 200_000
LIVE_RATE, LIVE_SECONDS = 1000, 15
TEXTS = ("transaction_id", "model", "country", "channel", "currency", "card_id")
AVRO = {
    "type": "record",
    "name": "Score",
    "fields": [
        *({"name": name, "type": "string"} for name in TEXTS),
        {"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "score", "type": "double"},
        {"name": "amount", "type": "double"},
    ],
}


def write_lines(stream: Stream, folder: Path) -> list[dict[str, int]]:
    """Events of about 200 bytes, each after its key. Returns the totals through each day."""
    totals = [{"scores": 0, "labels": 0}]
    for events in daily_events(stream):
        for name in totals[0]:
            append_lines(folder / name, as_sent(getattr(events, name)))
        totals.append({name: total + len(getattr(events, name)) for name, total in totals[-1].items()})
    return totals


def cpu_seconds(monitor: Running) -> float:
    fields = Path(f"/proc/{monitor.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def live(broker: Broker, topic: str, start: int, notes: list[str], monitor: Running) -> None:
    """Goes on from the full windows of the catch-up. CPU is measured apart from the frequent scrapes."""
    before, sent_at = scrape(monitor)[0], []

    def send(seconds: int) -> None:
        with broker.producer(linger_ms=5) as producer:
            began, first = time.perf_counter(), len(sent_at)
            for number in range(first, first + seconds * LIVE_RATE):
                time.sleep(max(0, began + (number - first) / LIVE_RATE - time.perf_counter()))
                event = {"transaction_id": f"live-{number}", "timestamp": iso(start + number * 1000)}
                event |= {"model": "v1", "score": number % 997 / 2000, "amount": 20, "country": "IT"}
                sent_at.append(time.perf_counter())
                producer.send(topic, json.dumps(event).encode(), partition=number % PARTITIONS)

    def core_share(work, *arguments) -> float:
        used, began = cpu_seconds(monitor), time.perf_counter()
        work(*arguments)
        return (cpu_seconds(monitor) - used) / (time.perf_counter() - began)

    sender = Thread(target=send, args=(LIVE_SECONDS,))
    sender.start()
    counts, seen_at = [], []
    while not counts or counts[-1] < LIVE_SECONDS * LIVE_RATE:
        counts.append(scrape(monitor)[0] - before)
        seen_at.append(time.perf_counter())
        time.sleep(0.1)
    sender.join()
    waits = [seen_at[bisect_left(counts, number + 1)] - sent for number, sent in enumerate(sent_at)]
    busy = core_share(send, LIVE_SECONDS)
    time.sleep(8)  # the last snapshot is still to be made
    notes += [
        f"From event to /metrics: median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s",
        f"CPU at {LIVE_RATE:,} events a second: {busy:.1%} of a core",
        f"CPU when idle: {core_share(time.sleep, 10):.1%} of a core",
    ]


def fill(broker: Broker, registry: SchemaRegistry, folder: Path, case: str, counts: dict[str, int]):
    """Makes and fills the two topics, and returns their names."""
    topics = {name: broker.new_topic(name, PARTITIONS) for name in counts}
    for name, topic in topics.items():
        avro = (AVRO, registry.register(AVRO)) if (case, name) == ("avro", "scores") else ()
        produce(broker, topic, folder / name, counts[name], "single" if case == "single" else "batched", avro)
    return topics["scores"], topics["labels"]


def settings(stream: Stream, address: str, registry_url: str, case: str, scores: str, labels: str):
    made = settings_for(stream) | {"windows": ["1h", "1d", "7d"]}
    made["kafka"] = {"bootstrap_servers": [address], "schema_registry": {"url": registry_url}}
    made["scores"] |= {"topic": scores, "format": "avro" if case == "avro" else "json"}
    made["labels"]["feeds"] = [{"topic": labels}]
    return made


def ours(
    folder: Path, config: dict, counts: dict[str, int], afterwards=None
) -> tuple[float, float, list[float]]:
    """Messages a second, peak megabytes, and the seconds of each scrape meanwhile."""
    with tempfile.TemporaryDirectory(dir=folder) as state, Running(state, config) as monitor:
        began = monitor.until_serving()
        scrapes = catch_up(monitor, counts)
        result = sum(counts.values()) / (time.monotonic() - began), monitor.peak_megabytes(), scrapes
        if afterwards:
            afterwards(monitor)
        return result


def theirs(script: str, broker: Broker, topics: tuple[str, str], messages: int, *more: object) -> float:
    """Messages a second."""
    return (
        messages
        / json.loads(run(PEERS_PYTHON, PEERS / script, broker.address, *topics, messages, *more).output)[
            "seconds"
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=6_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    require_peers()
    if reason := why_no_broker():
        sys.exit(reason)

    stream, notes = Stream(days=DAYS, per_day=options.events / DAYS), []
    heading(
        "Producer", "Messages", "`run`, a second", "Lean River", "Ratio", "Each run's ratio", "Our peak MB"
    )
    with tempfile.TemporaryDirectory() as name, Broker(heap_mb=1024) as broker, SchemaRegistry() as registry:
        totals = write_lines(stream, folder := Path(name))
        for case in options.only:
            title, days = CASES[case]
            counts, schema = totals[days], [json.dumps(AVRO)] * (case == "avro")
            topics, messages = fill(broker, registry, folder, case, counts), sum(counts.values())
            config, runs = settings(stream, broker.address, registry.url, case, *topics), []
            for _ in range(options.runs):
                river = theirs(
                    "stream_river.py", broker, topics, messages, round(7 * stream.per_day), *schema
                )
                runs.append((*ours(folder, config, counts), river))
            rates, peaks, scrapes, rivers = zip(*runs, strict=True)
            rate, river = statistics.median(rates), statistics.median(rivers)
            each = ", ".join(f"{its / peer:.1f}" for its, peer in zip(rates, rivers, strict=True))
            row(
                title,
                f"{messages:,}",
                f"{rate:,.0f}",
                f"{river:,.0f}",
                f"{rate / river:.1f}",
                each,
                f"{max(peaks):,.0f}",
            )
            if case == "batched":
                quix = theirs("stream_quix.py", broker, topics, min(messages, QUIX_MESSAGES), folder / "quix")
                waits = [1000 * seconds for its in scrapes for seconds in its]
                notes += [
                    f"Quix Streams: {quix:,.0f} a second; our rate is {rate / quix:.1f} times that",
                    f"Scrapes meanwhile: median {statistics.median(waits):.0f} ms, longest {max(waits):.0f}",
                ]
                ours(folder, config, counts, partial(live, broker, topics[0], stream.end, notes))
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()

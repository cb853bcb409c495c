"""`run` on Apache Kafka beside the lean River pipeline and a Quix Streams join, on the same events.

    python -m benchmarks.streaming [--events 6000000] [--only batched single avro live]

`run` has three windows, two segments and all alerts on, and commits to disk. Catching up is timed from
the end of each program's imports. The peers run in the interpreter that PEERS_PYTHON names. Linux only.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
from bisect import bisect_left
from pathlib import Path
from threading import Thread

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.files import PEERS, PEERS_PYTHON, run
from monitor.simulator.events import daily_events
from monitor.simulator.files import json_lines
from monitor.simulator.scenarios import settings_for
from monitor.simulator.stream import Stream
from monitor.times import iso
from tests.support.broker import Broker, why_no_broker
from tests.support.registry import SchemaRegistry
from tests.support.running import Running

DAYS, PARTITIONS = 40, 6
DAYS_SENT = {"batched": DAYS, "single": 5, "avro": 7}  # the others take far longer to produce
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
        for name, table in (("scores", events.scores), ("labels", events.labels)):
            ids = pc.binary_join_element_wise("txn", table["transaction_id"].cast(pa.string()), "-")
            table = table.set_column(0, "transaction_id", ids)
            if name == "scores":
                table = table.append_column("currency", pa.repeat("EUR", len(table)))
                table = table.append_column("card_id", pc.utf8_reverse(ids))
            with (folder / name).open("ab") as file:
                keys = ids.cast(pa.binary()).to_pylist()
                file.writelines(b"%b\t%b\n" % pair for pair in zip(keys, json_lines(table), strict=True))
        totals.append({name: total + len(getattr(events, name)) for name, total in totals[-1].items()})
    return totals


def cpu_seconds(monitor: Running) -> float:
    fields = Path(f"/proc/{monitor.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def scrape(monitor: Running) -> tuple[int, float]:
    """The number of scores that /metrics has counted, and the seconds that it took to answer."""
    began = time.perf_counter()
    text = monitor.get("/metrics")
    counted = re.search(r"^fraud_monitor_scores_total (\S+)", text, re.MULTILINE)
    return int(float(counted[1])) if counted else 0, time.perf_counter() - began


def catch_up(monitor: Running, counts: dict[str, int]) -> tuple[float, list[float]]:
    """The seconds that it took, and those of each scrape meanwhile."""
    began, scrapes = monitor.until_serving(), []
    while (last := scrape(monitor))[0] < counts["scores"]:
        scrapes.append(last[1])
        time.sleep(0.2)
    snapshot = monitor.until(lambda snapshot: snapshot["counts"]["labels"] == counts["labels"])
    seconds = time.monotonic() - began
    assert snapshot["counts"]["scores"] == counts["scores"] and snapshot["windows"]
    return seconds, scrapes


def live(broker: Broker, monitor: Running, topic: str, start: int) -> list[str]:
    """Goes on from the full windows of the catch-up. CPU is measured apart from the frequent scrapes."""
    time.sleep(8)  # the first figures by segment, and the weekly review, follow a catch-up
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
    return [
        f"From event to /metrics: median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s",
        f"CPU at {LIVE_RATE:,} events a second: {busy:.1%} of a core",
        f"CPU when idle: {core_share(time.sleep, 10):.1%} of a core",
    ]


def show(case: str, tool: str, messages: int, seconds: float, ours: float) -> None:
    rate = messages / seconds
    print(f"| {case} | {tool} | {messages:,} | {rate:,.0f} | {ours / rate:.1f} |", flush=True)


def fill(broker: Broker, registry: SchemaRegistry, folder: Path, case: str, counts: dict[str, int]):
    """Makes and fills the two topics, and returns their names."""
    topics = {name: broker.new_topic(name, PARTITIONS) for name in counts}
    for name, topic in topics.items():
        avro = (json.dumps(AVRO), registry.register(AVRO)) if (case, name) == ("avro", "scores") else ()
        how = "single" if case == "single" else "batched"
        run(
            PEERS_PYTHON, PEERS / "produce.py", broker.address, topic, folder / name, counts[name], how, *avro
        )
    return topics["scores"], topics["labels"]


def settings(stream: Stream, address: str, registry_url: str, case: str, scores: str, labels: str):
    made = settings_for(stream) | {"windows": ["1h", "1d", "7d"]}
    made["kafka"] = {"bootstrap_servers": [address], "schema_registry": {"url": registry_url}}
    made["scores"] |= {"topic": scores, "format": "avro" if case == "avro" else "json"}
    made["labels"]["feeds"] = [{"topic": labels}]
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=6_000_000)
    parser.add_argument("--only", nargs="+", choices=[*DAYS_SENT, "live"], default=[*DAYS_SENT, "live"])
    options = parser.parse_args()
    if not PEERS_PYTHON.exists():
        sys.exit(f"{PEERS_PYTHON} is missing. Run `make peers`, or set PEERS_PYTHON.")
    if reason := why_no_broker():
        sys.exit(reason)

    stream, notes = Stream(days=DAYS, per_day=options.events / DAYS), []
    cases = [
        case for case in DAYS_SENT if case in options.only or (case == "batched" and "live" in options.only)
    ]
    with tempfile.TemporaryDirectory() as name, Broker(heap_mb=1024) as broker, SchemaRegistry() as registry:
        folder = Path(name)
        totals = write_lines(stream, folder)
        print("| Producer | Tool | Messages | Messages a second | Our rate over theirs |")
        print("| --- " * 5 + "|")
        for case in cases:
            counts = totals[DAYS_SENT[case]]
            topics, messages = fill(broker, registry, folder, case, counts), sum(counts.values())
            os.sync()  # or our commits would wait for the broker's writes
            with Running(
                folder / case, settings(stream, broker.address, registry.url, case, *topics)
            ) as ours:
                seconds, scrapes = catch_up(ours, counts)
                rate = messages / seconds
                show(case, "fraud-monitor", messages, seconds, rate)
                notes.append(
                    f"Catching up, {case}: at most {ours.peak_megabytes():.0f} MB; "
                    f"scrapes take a median {statistics.median(scrapes) * 1000:.0f} ms, "
                    f"at most {max(scrapes) * 1000:.0f} ms"
                )
                if case == "batched" and "live" in options.only:
                    notes += live(broker, ours, topics[0], stream.end)
            schema = [json.dumps(AVRO)] * (case == "avro")
            peers = [("River, lean", "stream_river.py", messages, round(7 * stream.per_day), *schema)]
            if case == "batched":
                peers.append(
                    ("Quix Streams join", "stream_quix.py", min(messages, QUIX_MESSAGES), folder / "quix")
                )
            for tool, script, count, *more in peers if case in options.only else ():
                peer = run(PEERS_PYTHON, PEERS / script, broker.address, *topics, count, *more)
                show("", tool, count, json.loads(peer.output)["seconds"], rate)
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()

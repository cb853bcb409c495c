"""Fills a ledger to ROWS transactions at retention, and measures what should not grow with it.

    python -m benchmarks.scale [--rows 200000000] [--beyond 0.4] [--directory DIR]

Most rows go straight to the engine. At a tenth of ROWS, and again at ROWS, the installed `run` takes over: it
restarts, catches up with a backlog on Apache Kafka, and is sent labels.
"""

# ruff: noqa: E402
from monitor.cli.tuning import tune

tune()  # as the command does, before numpy and Arrow are imported

import argparse
import resource
import sys
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.large_ledger import BATCH, KEPT_DAYS, SETTINGS, Filled, Traffic, fill, traffic
from benchmarks.processes import heading, require_peers, row
from benchmarks.topics import PARTITIONS, append_lines, catch_up, produce
from monitor.times import DAY, iso, wall_clock
from tests.support.broker import Broker, why_no_broker
from tests.support.running import Running

BACKLOG = 10_000_000
LABELS = 5000


def seconds_until(monitor: Running, condition) -> float:
    began = time.perf_counter()
    monitor.until(condition, seconds=900)
    return time.perf_counter() - began


def through_run(folder: Path, broker: Broker, before: Filled, backlog: Iterable[Traffic]) -> dict[str, str]:
    sent = {"scores": 0, "labels": 0}
    for part in backlog:
        for name in sent:
            append_lines(folder / name, getattr(part, name))
            sent[name] += len(getattr(part, name))
    settings = SETTINGS | {"kafka": {"bootstrap_servers": [broker.address]}}
    with Running(folder, settings) as monitor:
        totals = seconds_until(monitor, lambda snapshot: snapshot["windows"])
        segments = seconds_until(monitor, lambda snapshot: any(its["segment"] for its in snapshot["windows"]))
        peak = monitor.peak_megabytes()
    for name, count in sent.items():
        produce(broker, name, folder / name, count)
        (folder / name).unlink()

    counts = {name: before.counts[name] + count for name, count in sent.items()}
    with Running(folder, settings) as monitor:
        monitor.until(lambda snapshot: snapshot["windows"], seconds=900)
        began = time.perf_counter()
        catch_up(monitor, counts)
        rate = sum(sent.values()) / (time.perf_counter() - began)
        monitor.until(lambda snapshot: any(its["segment"] for its in snapshot["windows"]), seconds=900)
        rng, waits = np.random.default_rng(1), []
        for _ in range(3):
            time.sleep(10)
            ids = counts["scores"] - 1 - rng.integers(0, before.stored, LABELS)
            told = [
                {"transaction_id": f"txn-{it}", "timestamp": iso(part.through - 1000), "is_fraud": 1}
                for it in ids
            ]
            broker.produce("labels", told)
            counts["labels"] += LABELS
            waits.append(seconds_until(monitor, lambda now: now["counts"]["labels"] == counts["labels"]))
        peak = max(peak, monitor.peak_megabytes())
        assert monitor.stop() == 0
    return {
        "A restart serves figures; by segment too": f"{totals:.1f} s; {totals + segments:.1f} s",
        f"Catching up with {BACKLOG // 10**6}M more, events a second": f"{rate:,.0f}",
        f"{LABELS:,} labels from all over the ledger show": f"{min(waits):.1f} to {max(waits):.1f} s",
        "Peak memory": f"{peak:,.0f} MB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200_000_000, help="transactions within retention")
    parser.add_argument("--beyond", type=float, default=0.4, help="how far to go on, as a share of them")
    parser.add_argument("--directory", help="where to put the ledger")
    options = parser.parse_args()
    require_peers()
    if reason := why_no_broker():
        sys.exit(reason)

    tenths, by_size = round(10 + 10 * options.beyond), {}
    start = (wall_clock() // DAY - (tenths + 10) * KEPT_DAYS // 10) * DAY
    stream, taken = traffic(options.rows / KEPT_DAYS, start), 0
    heading("Read", "Stored", "Events a second", "Peak MB", "Disk, MB", "Bytes each")
    with TemporaryDirectory(dir=options.directory) as name, Broker(heap_mb=1024) as broker:
        for topic in ("scores", "labels"):
            broker.create_topic(topic, PARTITIONS)
        for tenth in range(1, tenths + 1):
            more = max(options.rows * tenth // 10 // BATCH - taken, 1)
            filled, taken = fill(Path(name, "state"), SETTINGS, islice(stream, more)), taken + more
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            sizes = (f"{count / 1e6:,.0f}M" for count in (filled.counts["scores"], filled.stored))
            disk = (f"{filled.disk_bytes / 1e6:,.0f}", f"{filled.disk_bytes / filled.stored:.1f}")
            row(*sizes, f"{filled.events_a_second:,.0f}", f"{peak:,.0f}", *disk)
            if tenth in (1, 10):
                backlog, taken = islice(stream, BACKLOG // BATCH), taken + BACKLOG // BATCH
                by_size[f"{filled.stored / 1e6:,.0f}M stored"] = through_run(
                    Path(name), broker, filled, backlog
                )
    print()
    heading("Through `run`", *by_size)
    for measure in next(iter(by_size.values())):
        row(measure, *(its[measure] for its in by_size.values()))


if __name__ == "__main__":
    main()

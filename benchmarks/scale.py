"""Fills a ledger to ROWS transactions at retention, and measures what should not grow with it.

    python -m benchmarks.scale [--rows 200000000] [--directory DIR]

Ingest is timed from typed columns on: decoding, storing, alerts and a snapshot every few seconds. The
restart and the labels go through the installed `run` and Apache Kafka.
"""

import argparse
import resource
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from monitor.config.settings import Config
from monitor.engine import Engine
from monitor.events.batch import Batch
from monitor.events.decoder import Decoder
from monitor.ledger.ledger import Ledger
from monitor.serve.board import Board
from monitor.serve.publisher import Publisher
from monitor.times import DAY, HOUR, iso, wall_clock
from tests.support.broker import Broker
from tests.support.running import Running

BATCH = 200_000
KEPT_DAYS = 65  # the default retention for these settings
SETTINGS = {
    "scores": {"threshold": 0.5},
    "labels": {"maturity": "30d"},
    "windows": ["1h", "1d", "7d"],
    "segments": ["country", "channel"],
    "costs": {"false_positive": {"fixed": 5}, "false_negative": {"fixed": 15, "amount_rate": 1}},
}
COUNTRIES = pa.array(["US", "GB", "DE", "FR", "IT", "ES", "NL", "PL", "SE", "BR"])
CHANNELS = pa.array(["web", "app", "store"])


def batches(config, rows, days, start):
    """One transaction in a hundred is fraud; its label takes hours if it was flagged, and else days."""
    rng, step = np.random.default_rng(0), KEPT_DAYS * DAY / rows
    scores, labels = Decoder(config, None), Decoder(config, config.labels.feeds[0])
    due = np.empty((2, 0), np.int64)
    for first in range(0, rows * days // KEPT_DAYS, BATCH):
        ids = np.arange(first, first + BATCH)
        times = start + ((ids + rng.random(BATCH)) * step).astype(np.int64)
        fraud = rng.random(BATCH) < 0.01
        values = 1 / (1 + np.exp(-rng.normal(np.where(fraud, 1.5, -5), 2)))
        delays = rng.lognormal(np.log(np.where(values[fraud] >= 0.5, 3 * HOUR, 10 * DAY)), 0.5)
        due = np.hstack([due, [ids[fraud], times[fraud] + delays.astype(np.int64)]])
        told, due = due[:, due[1] <= times[-1]], due[:, due[1] > times[-1]]
        scored = {
            "transaction_id": ids,
            "timestamp": times.astype("datetime64[us]"),
            "score": values,
            "amount": rng.lognormal(3.5, 1.2, BATCH).round(2),
            "country": COUNTRIES.take(rng.integers(0, len(COUNTRIES), BATCH)),
            "channel": CHANNELS.take(rng.integers(0, len(CHANNELS), BATCH)),
        }
        labelled = {
            "transaction_id": told[0],
            "timestamp": told[1].astype("datetime64[us]"),
            "is_fraud": np.ones(told.shape[1], bool),
        }
        began = time.perf_counter()
        decoded = scores.columns(pa.table(scored)).events, labels.columns(pa.table(labelled)).events
        yield began, Batch(*decoded, now=int(times[-1]))


def fill(folder, rows, days):
    config = Config.model_validate(SETTINGS)
    start = (wall_clock() // DAY - days - 2) * DAY
    print(f"{'read':>7} {'stored':>7} {'events/s':>9} {'peak MB':>8} {'disk MB':>8} {'bytes each':>10}")
    with closing(Ledger(folder, config)) as ledger:
        engine, spent, events, marks = Engine(ledger), 0, 0, 0
        publisher = Publisher(Board(config, None, None), engine.snapshot)
        for began, batch in batches(config, rows, days, start):
            engine.cycle(batch, hurried=batch.in_backlog)
            publisher.turn(changed=True, idle=False, backlog=batch.in_backlog)
            spent += time.perf_counter() - began
            events += len(batch.scores) + len(batch.labels)
            read = ledger.notes.counts["scores"]
            if read * 10 // rows > marks:
                stored = read - max(ledger.notes.expired_through - start, 0) * rows / (KEPT_DAYS * DAY)
                peak, size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, ledger.size()
                print(
                    f"{read / 1e6:6.0f}M {stored / 1e6:6.0f}M {events / spent:9,.0f} {peak:8.0f} "
                    f"{size / 1e6:8.0f} {size / stored:10.1f}",
                    flush=True,
                )
                spent, events, marks = 0, 0, read * 10 // rows
        return engine.clock.now, dict(ledger.notes.counts)


def restart_and_label(directory, rows, now, counts):
    def seconds_until(monitor, condition):
        began = time.perf_counter()
        monitor.until(condition, seconds=600)
        return time.perf_counter() - began

    with Broker() as broker:
        broker.create_topic("scores"), broker.create_topic("labels")
        with Running(directory, SETTINGS | {"kafka": {"bootstrap_servers": [broker.address]}}) as monitor:
            totals = seconds_until(monitor, lambda snapshot: snapshot["windows"])
            segments = seconds_until(monitor, lambda snapshot: any(w["segment"] for w in snapshot["windows"]))
            print(
                f"A restart serves figures after {totals:.1f} s, and segments after {totals + segments:.1f} s"
            )
            rng, labels = np.random.default_rng(1), counts["labels"]
            for many in (5000, 5000, 1):
                time.sleep(5)
                ids = counts["scores"] - 1 - rng.integers(0, min(rows, counts["scores"]), many)
                told = [{"transaction_id": int(each), "timestamp": iso(now), "is_fraud": 1} for each in ids]
                broker.produce("labels", told)
                labels += many
                took = seconds_until(
                    monitor, lambda snapshot, labels=labels: snapshot["counts"]["labels"] == labels
                )
                print(f"{many:,} labels, spread over the whole ledger, show after {took:.1f} s")
            print(f"Peak memory of `run`: {monitor.peak_megabytes():.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000_000, help="transactions within retention")
    parser.add_argument("--days", type=int, default=85, help=f"days of traffic; retention is {KEPT_DAYS}")
    parser.add_argument("--directory", help="where to put the ledger")
    arguments = parser.parse_args()
    with TemporaryDirectory(dir=arguments.directory) as scratch:
        now, counts = fill(Path(scratch, "state"), arguments.rows, arguments.days)
        restart_and_label(scratch, arguments.rows, now, counts)

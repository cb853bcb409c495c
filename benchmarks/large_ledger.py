"""Heavy, steady traffic, made faster than the simulator can, and a ledger filled with it."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.topics import as_sent
from monitor.config.settings import Config
from monitor.events.batch import Batch
from monitor.events.decoder import Decoder
from monitor.serve.board import Board
from monitor.serve.publisher import Publisher
from monitor.service import opened
from monitor.times import DAY, HOUR

BATCH = 500_000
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


class Traffic(NamedTuple):
    scores: pa.Table
    labels: pa.Table
    through: int


class Filled(NamedTuple):
    events_a_second: float
    counts: dict[str, int]
    stored: int
    disk_bytes: int
    now: int


def traffic(per_day: float, start: int) -> Iterator[Traffic]:
    """Without end. One transaction in a hundred is fraud; its label takes hours if it was flagged, else days.

    Times are to the microsecond and scores have all their digits, which is the dearest case to store.
    """
    rng, due, first = np.random.default_rng(0), np.empty((2, 0), np.int64), 0
    while True:
        ids, first = np.arange(first, first + BATCH), first + BATCH
        times = start + ((ids + rng.random(BATCH)) * (DAY / per_day)).astype(np.int64)
        fraud = rng.random(BATCH) < 0.01
        values = 1 / (1 + np.exp(-rng.normal(np.where(fraud, 1.5, -5), 2)))
        delays = rng.lognormal(np.log(np.where(values[fraud] >= 0.5, 3 * HOUR, 10 * DAY)), 0.5)
        due = np.hstack([due, [ids[fraud], times[fraud] + delays.astype(np.int64)]])
        told, due = due[:, due[1] <= times[-1]], due[:, due[1] > times[-1]]
        told = told[:, np.argsort(told[1])]
        scores = {
            "transaction_id": ids,
            "timestamp": times.astype("datetime64[us]"),
            "score": values,
            "amount": rng.lognormal(3.5, 1.2, BATCH).round(2),
            "country": COUNTRIES.take(rng.integers(0, len(COUNTRIES), BATCH)),
            "channel": CHANNELS.take(rng.integers(0, len(CHANNELS), BATCH)),
        }
        labels = {
            "transaction_id": told[0],
            "timestamp": told[1].astype("datetime64[us]"),
            "is_fraud": np.ones(told.shape[1], bool),
        }
        yield Traffic(as_sent(pa.table(scores)), as_sent(pa.table(labels)), int(times[-1]))


def fill(folder: Path, settings: dict, parts: Iterable[Traffic]) -> Filled:
    """As `run` does in a backlog, from typed columns on. The rate leaves out making them, and the restart."""
    config = Config.model_validate(settings)
    decoders = Decoder(config, None), Decoder(config, config.labels.feeds[0])
    with opened(config, folder) as engine:
        publisher, spent, events = Publisher(Board(config, None, None), engine.snapshot), 0.0, 0
        for *tables, through in parts:
            began = time.perf_counter()
            decoded = (decoder.columns(table).events for decoder, table in zip(decoders, tables, strict=True))
            engine.cycle(Batch(*decoded, now=through), hurried=True)
            publisher.turn(changed=True, idle=False, backlog=True)
            spent, events = spent + time.perf_counter() - began, events + sum(map(len, tables))
        began = time.perf_counter()
        engine.snapshot(segments=False)
        rate, ledger = events / (spent + time.perf_counter() - began), engine.ledger
        activity = ledger.activity(ledger.notes.expired_through).to_pylist()
        stored = sum(period["events"] for period in activity if period["feed"] == "scores")
        return Filled(rate, dict(ledger.notes.counts), stored, ledger.size(), engine.clock.now)

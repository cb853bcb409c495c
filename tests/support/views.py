"""Columns of events and simulated streams, sent to a real engine whose views are then read."""

from typing import get_args

import numpy as np
import pyarrow as pa

from monitor.config.alerts import AlertName
from monitor.config.settings import Config
from monitor.engine import Engine
from monitor.events.batch import Batch
from monitor.events.decoder import Decoder
from monitor.ledger.ledger import Ledger
from monitor.simulator.scenarios import settings_for
from monitor.simulator.source import SimulatedSource
from monitor.times import DAY

START = 19_002 * DAY  # a Monday's midnight
NO_ALERTS = {"alerts": {"severity": dict.fromkeys(get_args(AlertName), "off")}}


def day(number):
    return START + np.asarray(np.multiply(number, DAY), np.int64)


def _table(columns):
    times = pa.array(np.asarray(columns["timestamp"], np.int64), pa.timestamp("us", "UTC"))
    return pa.table(columns | {"timestamp": times})


class Watched:
    def __init__(self, folder, **settings):
        basis = {"scores": {"threshold": 0.5}, "labels": {"maturity": "30d"}, "windows": ["7d"]}
        self.folder, self.config = folder, Config.model_validate(basis | NO_ALERTS | settings)
        self.engine = Engine(Ledger(folder, self.config))

    @classmethod
    def simulated(cls, folder, stream, until=None, **settings):
        watched = cls(folder, **settings_for(stream) | {"segments": [], "windows": ["7d"]} | settings)
        watched.follow(stream, until)
        return watched

    def follow(self, stream, until=None):
        for _ in self.engine.consume(SimulatedSource(stream, self.config, None, until)):
            pass

    def send(self, scores=None, labels=None, *, through, live=False, feed=None, gaps=()):
        """Stores the events stamped up to `through`: as files do, or else as a topic does."""
        scores = scores or {"transaction_id": [], "timestamp": [], "score": []}
        labels = labels or {"transaction_id": [], "timestamp": []}
        labels = {"is_fraud": np.ones(len(labels["timestamp"]), bool)} | labels
        feeds = {each.name: each for each in self.config.labels.feeds}
        column = "is_fraud" if "is_fraud" in scores else None
        readers = (
            Decoder(self.config, each, label_column=column)
            for each in (None, feeds.get(feed) or self.config.labels.file_feed())
        )
        decoded = (
            reader.columns(_table(part)).events
            for reader, part in zip(readers, (scores, labels), strict=True)
        )
        tables = [table.filter(table["time"].to_numpy() <= through) for table in decoded]
        self.engine.cycle(Batch(*tables, gaps=gaps, now=None if live else int(through)))

    def restarted(self):
        self.engine.ledger.close()
        self.engine = Engine(Ledger(self.folder, self.config))
        return self

    @property
    def now(self):
        return self.engine.clock.now

    def entries(self):
        windows = self.engine.windows
        return windows.totals(self.now, {}) + windows.segments(self.now)

    def entry(self, view, window="7d", model=None, segment=None):
        [found] = [
            entry
            for entry in self.entries()
            if (entry.view, entry.window, entry.segment) == (view, window, segment or {})
            and model in (None, entry.model)
        ]
        return found

    def values(self, view, **where):
        return {key: estimate.value for key, estimate in self.entry(view, **where).figures.metrics.items()}

    def codes(self, view, **where):
        return {key: reason.code for key, reason in self.entry(view, **where).figures.withheld.items()}


def traffic(days=70, per_day=400, rate=0.1, seed=0, delay=(0, 20)):
    """Scores of a good model at even odds of time, and a label for each fraud after so many days."""
    random = np.random.default_rng(seed)
    rows = int(days * per_day)
    time = day(np.sort(random.uniform(0, days, rows)))
    fraud = random.random(rows) < rate
    score = 1 / (1 + np.exp(3 - random.normal(0, 1.2, rows) - 3.5 * fraud))
    scores = {"transaction_id": np.arange(rows), "timestamp": time, "score": score}
    known = time[fraud] + day(random.uniform(*delay, fraud.sum())) - START
    return scores, {"transaction_id": np.flatnonzero(fraud), "timestamp": known}


def where(columns, chosen):
    return {name: np.asarray(column)[chosen] for name, column in columns.items()}

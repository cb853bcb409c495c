"""Drives the live source as the engine does, and keeps what it yields."""

import json
import time

import pyarrow as pa

from monitor.config.settings import Config
from monitor.sources.live import live_source
from monitor.times import SECOND

START = 1_767_225_600  # 2026-01-01, in seconds


def score(number, **fields):
    """An event stamped `number` seconds after START."""
    return {"transaction_id": f"t{number}", "timestamp": START + number, "score": 0.25, **fields}


def label(number, **fields):
    return {"transaction_id": f"t{number}", "timestamp": START + number, "is_fraud": True, **fields}


def instant(number):
    return (START + number) * SECOND


def kafka_settings(address, scores, labels, **more):
    """Settings for these two topics. Each of `more` adds to the section of its name, or sets it."""
    settings = {
        "kafka": {"bootstrap_servers": [address], "group_id": f"group-{scores}"},
        "scores": {"topic": scores, "threshold": 0.5},
        "labels": {"maturity": "30d", "feeds": [{"topic": labels}]},
    }
    for name, section in more.items():
        name = name.removesuffix("_section")
        settings[name] = settings[name] | section if name in settings else section
    return settings


class Reader:
    def __init__(self, settings, positions=None):
        self.source = live_source(Config.model_validate(settings))
        self.positions = dict(positions or {})
        self.batches = []
        self._iterator = self.source.batches(dict(self.positions))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._iterator.close()

    def until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting: {self.source.reading()}"
            if (batch := next(self._iterator)) is not None:
                self.batches.append(batch)
                self.positions |= json.loads(json.dumps(batch.positions))
        return self

    def until_read(self, messages):
        def count():
            return sum(
                len(b.scores) + len(b.labels) + len(b.rejects) + b.ignored_labels for b in self.batches
            )

        return self.until(lambda: self.batches and count() >= messages)

    def until_problem(self, words):
        return self.until(lambda: words in (self.source.reading().problem or ""))

    def table(self, name):
        return pa.concat_tables(getattr(batch, name) for batch in self.batches)

    def numbers(self, name="scores"):
        """The `number` of each event read, in order of delivery."""
        return [time // SECOND - START for time in self.table(name)["time"].to_pylist()]

    @property
    def gaps(self):
        return [gap for batch in self.batches for gap in batch.gaps]

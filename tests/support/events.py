"""Hand-written events, sent through the real decoder to a real engine."""

import json

import pyarrow as pa

from monitor.config.settings import Config
from monitor.engine import Engine
from monitor.events.batch import Batch
from monitor.events.decoder import Decoder
from monitor.ledger.ledger import Ledger
from monitor.times import DAY, iso

START = 19_000 * DAY  # a midnight in 2022


def configured(**settings):
    basis = {"scores": {"threshold": 0.5}, "labels": {"maturity": "2d"}, "windows": ["1d"]}
    return Config.model_validate(basis | settings)


def score(transaction_id, after, value=0.1, **fields):
    return {"transaction_id": transaction_id, "timestamp": iso(START + after), "score": value, **fields}


def label(transaction_id, after, is_fraud=True):
    return {"transaction_id": transaction_id, "timestamp": iso(START + after), "is_fraud": is_fraud}


class Monitor:
    def __init__(self, folder, config):
        self.folder, self.config = folder, config
        self.engine = Engine(Ledger(folder, config))

    def send(self, *events, hurried=False, **batch):
        self.engine.cycle(self.batch(*events, **batch), hurried=hurried)

    def batch(self, *events, now=None, **batch):
        """`now` counts from START; without it the clock decides."""
        feeds = {None: [e for e in events if "score" in e], 0: [e for e in events if "score" not in e]}
        scores, labels = (
            Decoder(self.config, None if feed is None else self.config.labels.feeds[feed]).json(
                pa.array([json.dumps(event).encode() for event in messages], pa.binary())
            )
            for feed, messages in feeds.items()
        )
        rejects = pa.concat_tables(decoded.rejects(lambda row: f"row {row}") for decoded in (scores, labels))
        now = None if now is None else START + now
        return Batch(scores.events, labels.events, rejects, labels.ignored, now=now, **batch)

    def restart(self, config=None):
        self.close()
        self.__init__(self.folder, config or self.config)

    def close(self):
        self.engine.ledger.close()

    @property
    def counts(self):
        return {name: count for name, count in self.engine.ledger.notes.counts.items() if count}

    def windows(self):
        return self.engine.snapshot().as_json()["windows"]

    def figures(self, view="observed", window="1d", model="default", segment=None):
        """The values of one entry, with its `transactions`."""
        wanted = (view, window, model, segment or {})
        [entry] = [w for w in self.windows() if (w["view"], w["window"], w["model"], w["segment"]) == wanted]
        return {"transactions": entry["transactions"]} | {k: m["value"] for k, m in entry["metrics"].items()}

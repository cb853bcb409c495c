"""Simulated streams, sent through the engine and reviewed."""

from contextlib import contextmanager

import numpy as np

from monitor.review.review import review
from monitor.service import opened
from monitor.simulator.rows import all_rows
from monitor.simulator.scenarios import config_for, scenario
from monitor.simulator.source import SimulatedSource
from monitor.times import DAY

# Labels come fast, so that three mature weeks take only four weeks of stream.
QUICK = {"days": 28, "per_day": 5000, "fraud_rate": 0.01, "maturity": 7 * DAY, "missed_delay": DAY}


@contextmanager
def simulated(stream, state=None, **settings):
    config = config_for(stream, **{"segments": [], **settings})
    with opened(config, state) as engine:
        for _ in engine.consume(SimulatedSource(stream, config)):
            pass
        yield engine


def review_of(engine, **asked):
    return review(engine.ledger, engine.snapshot(segments=False), **asked)


def reviewed(name, settings=None, **parameters):
    """The stream and its review."""
    stream = scenario(name, **QUICK | parameters)
    with simulated(stream, **settings or {}) as engine:
        return stream, review_of(engine)


def known_rows(stream, start, end, known_by):
    """The simulator's own rows: score, amount, and whether each stands labelled fraud."""
    rows = all_rows(stream)
    inside = (rows.time > start) & (rows.time <= end)
    fraud = (rows.reported_at <= known_by) & (rows.reversed_at > known_by)
    return rows.score[inside], rows.amount[inside], fraud[inside]


def cost_of(score, amount, fraud, threshold):
    """By the simulator's costs, row by row."""
    flagged = score >= threshold
    return np.where(fraud, np.where(flagged, 2, 15 + amount), flagged * (5 + 0.02 * amount)).sum()

"""Simulated streams through the real engine, for the alerts that need no labelled baseline."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from typing import get_args

from monitor.config.alerts import AlertName
from monitor.engine import Engine
from monitor.ledger.ledger import Ledger
from monitor.simulator.scenarios import config_for
from monitor.simulator.source import SimulatedSource
from monitor.times import DAY


def only(*names, **settings):
    """The `alerts` section with all other alerts off."""
    return {"severity": {name: "off" for name in get_args(AlertName) if name not in names}, **settings}


def consume(engine, batches):
    """To the end of a generator, where the detectors catch up with a backlog."""
    for _ in engine.consume(SimpleNamespace(batches=lambda _positions: batches)):
        pass


def alerts_of(folder, stream, *, step=None, until=None, tamper=None, **sections):
    """Carries on from any state in the folder. `tamper` changes each batch on its way in."""
    config = config_for(stream, **{"segments": []} | sections)
    with closing(Ledger(folder, config)) as ledger:
        engine = Engine(ledger)
        batches = SimulatedSource(stream, config, step, until).batches(dict(engine.positions))
        consume(engine, (replace(batch, **tamper(batch)) if tamper else batch for batch in batches))
        return engine.alerts.all()


def days(stream, alert):
    """When it fired and resolved, in days from the start."""
    return tuple(time and (time - stream.start) / DAY for time in (alert.started_at, alert.resolved_at))

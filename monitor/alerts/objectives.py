"""ObjectiveBreached: a figure has crossed a limit that the user set."""

from collections.abc import Iterator, Sequence
from math import gcd
from typing import Any

from monitor.alerts.detector import Detector, Finding, Waiting
from monitor.alerts.score_drift import ScoreBaselines
from monitor.config.alerts import Objective
from monitor.config.base import Duration
from monitor.ledger.reader import Reader
from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.figures import Estimate, Reason
from monitor.times import DAY, HOUR, MINUTE
from monitor.windows.models.lineage import Lineages
from monitor.windows.windows import Windows

NAME = "ObjectiveBreached"
_PERIODS = (DAY, 12 * HOUR, 4 * HOUR, HOUR, 30 * MINUTE, 10 * MINUTE, 5 * MINUTE, MINUTE)
_CHECKS_A_WINDOW = 6


class ObjectiveBreached(Detector):
    """Its state, by subject and model: when each open breach was last seen, and why a figure is absent."""

    names = (NAME,)

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self._objectives = {self._subject(each): each for each in self.config.alerts.objectives}
        self._breached: dict[str, dict[str, int]] = state.setdefault("breached", {})
        self._absent: dict[str, dict[str, str]] = state.setdefault("absent", {})
        self._windows = Windows(ledger)
        self._score_baselines = ScoreBaselines(ledger)
        periods = [self._every(each) for each in self._objectives.values()]
        self.period = gcd(*periods) or (MINUTE if self._breached else None)

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        for dropped in self._breached.keys() - self._objectives.keys():
            for model in self._breached.pop(dropped):
                yield Finding(ticks[0], NAME, False, model=model, subject=dropped)
        for tick in ticks:
            for subject, objective in self._objectives.items():
                if tick % self._every(objective) == 0:
                    yield from self._judged(tick, subject, objective)

    def waiting(self) -> Iterator[Waiting]:
        for subject in self._objectives:
            for model, reason in self._absent.get(subject, {}).items():
                yield Waiting(NAME, model, f"the figure for {subject} is withheld: {reason}")

    def _judged(self, tick: int, subject: str, objective: Objective) -> Iterator[Finding]:
        lineage, window = self.lineages.at(tick), self._window(objective)
        absent = self._absent[subject] = {}
        breached = self._breached.setdefault(subject, {})
        if objective.model and objective.model not in lineage.models:
            absent[objective.model] = "no model of that name has scored"
        for name, model in lineage.models.items():
            if model.role == "retired" or objective.model not in (None, name):
                continue
            baselines = self._score_baselines.at(lineage, tick) if objective.figure == "score_psi" else {}
            found = self._windows.figure(
                tick, objective.figure, window, objective.view, name, objective.segment, baselines.get(name)
            )
            if isinstance(found, Reason):
                absent[name] = found.text
                continue
            lag = self.config.labels.maturity if objective.view == "mature" else 0
            filling = model.first > tick - lag - window
            if _beyond(objective, found.value, found.value):
                # A window that is still filling has few rows and small totals, which cross limits anyway.
                if name in breached or not filling or _clearly_beyond(objective, found):
                    breached[name] = tick
                    summary = self._summary(objective, name, found)
                    yield Finding(tick, NAME, True, summary, name, subject, objective.segment)
            elif name in breached and (tick - breached[name] >= window or _clearly_within(objective, found)):
                del breached[name]
                yield Finding(tick, NAME, False, model=name, subject=subject)

    def _window(self, objective: Objective) -> Duration:
        return objective.window or max(self.config.windows)

    def _every(self, objective: Objective) -> int:
        most = self._window(objective) // _CHECKS_A_WINDOW
        return objective.every or next((period for period in _PERIODS if period <= most), MINUTE)

    def _subject(self, objective: Objective) -> str:
        limits = (("at least", objective.min), ("at most", objective.max))
        words = " and ".join(f"{word} {limit:g}" for word, limit in limits if limit is not None)
        where = [self._window(objective).text, objective.view, *map("=".join, objective.segment.items())]
        return f"{objective.figure} {words} ({', '.join(filter(None, [*where, objective.model]))})"

    def _summary(self, objective: Objective, model: str, found: Estimate) -> str:
        figure = CATALOGUE[objective.figure]
        under = objective.min is not None and found.value < objective.min
        limit = figure.format((objective.min if under else objective.max) or 0)
        interval = figure.format_interval(found)
        where = "".join(f" for {segment}={value}" for segment, value in objective.segment.items())
        return (
            f"{figure.title} of model {model}{where} is {figure.format(found.value)}"
            f"{f' ({interval})' if interval else ''} in the {self._window(objective).text} {objective.view} "
            f"window, {'under' if under else 'over'} the limit of {limit}."
        )


def _beyond(objective: Objective, for_min: float, for_max: float) -> bool:
    return (objective.min is not None and for_min < objective.min) or (
        objective.max is not None and for_max > objective.max
    )


def _clearly_beyond(objective: Objective, found: Estimate) -> bool:
    if CATALOGUE[objective.figure].unit in ("count", "money") and objective.figure != "cost_per_transaction":
        return objective.max is not None and found.value > objective.max  # a total can only grow
    return found.low is not None and found.high is not None and _beyond(objective, found.high, found.low)


def _clearly_within(objective: Objective, found: Estimate) -> bool:
    return found.low is not None and found.high is not None and not _beyond(objective, found.low, found.high)

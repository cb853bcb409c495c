"""Alerts on outcomes that the monitor cannot see in time: LabelsLate and OutcomesUnknown."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.alerts.detector import Detector, Finding, Waiting
from monitor.arrays import Floats
from monitor.events.schema import Label
from monitor.ledger.cells import ROWS, Grouping, Span, as_tally, split
from monitor.ledger.reader import Reader
from monitor.metrics.intervals import Count, limits, share
from monitor.times import DAY, WEEK, rounded_up
from monitor.windows.blocking import UNDECLARED_BLOCKING, blocks_undeclared
from monitor.windows.feeds.coverage import Feeds
from monitor.windows.models.lineage import Lineages
from monitor.wording import date, duration, percent, quantity

_CLUMP = 4  # frauds are reported a card at a time, so this many count as one in an interval
_LEAST_LATE = 40
_WATCHED = 5 * WEEK  # beyond maturity, where retention allows
_AGE_STEPS = 8  # in a maturity

_REVIEW_TIME = 3 * DAY  # for a declined payment to be given a label
_LEAST_UNKNOWN, _UNKNOWN_SHARE = 30, 0.25  # of the number flagged
_LEAST_CAUGHT = 10


class _Daily(Detector):
    period = DAY

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self.feeds = Feeds(ledger)
        self.maturity = int(self.config.labels.maturity)


class LabelsLate(_Daily):
    """Follows transactions past maturity, so that a change of traffic cannot look like a change of delay.

    Caught and missed frauds are judged apart: many prompt confirmations would hide late chargebacks.
    """

    names = ("LabelsLate",)

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        beyond = min(self.config.kept_for - self.maturity, _WATCHED)
        oldest, youngest = self.maturity + beyond, self.maturity + min(beyond // 4, self.maturity // 2)
        self.state.update(tick=ticks[-1], begins=self.lineages.at(ticks[-1]).first + youngest)
        if ticks[-1] < self.state["begins"]:
            return
        step = self.maturity // _AGE_STEPS
        cells = self.ledger.tally(
            Span(ticks[0] - oldest, ticks[-1] - youngest, ticks[-1]),
            Grouping(
                cells=None,
                models=(),
                period=DAY,
                known=DAY,
                age=step,
                moves_only=True,
                frauds_only=True,
                measures=ROWS,
            ),
        )
        day, known, age, flagged, rows = (
            cells[name].to_numpy() for name in ("period", "known", "age", "flagged", "rows")
        )
        for tick in ticks:
            frauds = rows * ((day - DAY >= tick - oldest) & (day <= tick - youngest) & (known <= tick))
            if self._turn(tick, frauds, age, flagged):
                # Labels that were lost on time would make the rest look late.
                days, which = np.unique(day, return_inverse=True)
                clean = self.feeds.coverage(tick).clean(days - DAY, days)[which]
                if finding := self._turn(tick, frauds * clean, age, flagged):
                    self.state["firing"] = finding.firing
                    yield finding

    def waiting(self) -> Iterator[Waiting]:
        if self.state and self.state["tick"] < self.state["begins"]:
            yield Waiting(
                "LabelsLate", "", f"no transaction is well past maturity until {date(self.state['begins'])}"
            )

    def _turn(self, tick: int, frauds: Floats, age: Floats, flagged: Floats) -> Finding | None:
        limit, calm = self.config.alerts.max_late, []
        for kind, own in (("missed", frauds * (flagged == 0)), ("caught", frauds * flagged)):
            total = float(own.sum())
            late = min(max(float(own[age > self.maturity].sum()), 0), total)
            if total <= 0:
                continue
            low, high = limits(share(Count.of(late / _CLUMP), Count.of((total - late) / _CLUMP)))
            calm.append(high < limit or (late == 0 and total >= _LEAST_LATE))
            if late >= _LEAST_LATE and low > limit and not self.state.get("firing"):
                order = np.argsort(age)
                enough = age[order][np.argmax(np.cumsum(own[order]) >= 0.95 * total)]
                summary = (
                    f"{percent(late / total)} of {quantity(total)} {kind} frauds ({percent(low)} to "
                    f"{percent(high)}) were reported after labels.maturity, "
                    f"{self.config.labels.maturity.text}, so the mature figures lack them. Raise it to "
                    f"{duration(enough)} or more."
                )
                return Finding(tick, "LabelsLate", True, summary)
        return Finding(tick, "LabelsLate", False) if self.state.get("firing") and calm and all(calm) else None


class OutcomesUnknown(_Daily):
    """Judges the newest week whose declined payments have had time to be reviewed."""

    names = ("OutcomesUnknown",)

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        wait = rounded_up(min(self.maturity, _REVIEW_TIME), DAY)
        cells = self.ledger.history(
            Span(ticks[0] - wait - WEEK, ticks[-1] - wait, ticks[-1]),
            Grouping(cells=None, period=DAY, known=DAY, measures=("rows", "weight")),
        )
        for (model,), own in split(cells, ["model"]).items():
            yield from self._judge(model, own, ticks, wait)

    def _judge(self, model: str, cells: pa.Table, ticks: Sequence[int], wait: int) -> Iterator[Finding]:
        day, known, rows, weight, flag, blocked, label = (
            cells[name].to_numpy()
            for name in ("period", "known", "rows", "weight", "flagged", "blocked", "label")
        )
        frauds = weight * (label == Label.FRAUD)
        no_outcome = weight * (blocked & (label == Label.NONE))  # a propensity makes this weight 0
        measures = np.array([rows * flag, no_outcome, frauds * flag, frauds * ~flag])
        for tick in ticks:
            week = Span(tick - wait - WEEK, tick - wait, tick)
            flagged, unknown, caught, missed = measures @ (
                (day > week.start) & (day <= week.end) & (known <= tick)
            )
            firing, summary = self.state.get(model, False), ""
            if firing:
                if unknown >= _UNKNOWN_SHARE / 2 * flagged or caught < max(_LEAST_CAUGHT, missed / 2):
                    continue
            elif self.lineages.at(tick).role(model) != "live":
                continue
            elif unknown >= max(_LEAST_UNKNOWN, _UNKNOWN_SHARE * flagged):
                summary = (
                    f"In the week to {date(week.end - 1)}, {quantity(unknown)} payments were declined and "
                    f"have no label, beside {quantity(flagged)} flagged, so recall and precision cannot be "
                    "measured. Let a random few through and send `propensity`, or label the declined ones."
                )
            elif flagged >= _LEAST_CAUGHT and 2 * caught < missed and self._undeclared(model, week):
                summary = f"Recall and precision cannot be measured: {UNDECLARED_BLOCKING.text}."
            else:
                continue
            if self.feeds.coverage(tick).hiding(week) is None:
                self.state[model] = not firing
                yield Finding(tick, "OutcomesUnknown", not firing, summary, model)

    def _undeclared(self, model: str, week: Span) -> bool:
        """Thin traffic needs more than a week to show it."""
        for length in (WEEK, 8 * WEEK):
            cells = self.ledger.history(
                Span(week.end - length, week.end, week.known_by), Grouping(models=(model,))
            )
            own = split(cells, ["model"]).get((model,))
            if own and blocks_undeclared(as_tally(own), self.config.labels.silence_is_legit):
                return True
        return False

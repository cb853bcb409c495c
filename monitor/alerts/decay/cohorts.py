"""A cohort is one day's transactions. This holds a run of them as they were known at any midnight."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Floats, Integers
from monitor.ledger.cells import Span
from monitor.ledger.queries.cohorts import DECLINED, LEFT_OUT, SUMS, Selection
from monitor.ledger.reader import Reader
from monitor.metrics.curve import FLAGGED, FN, FP, TN, TP
from monitor.times import DAY

WEIGHT, WEIGHT2, PRICED, AMOUNT, AMOUNT2, MISRANKED, MISRANKED2 = range(len(SUMS))
_MOST_DECLINED = 0.1  # of a day's flags


class Arrivals(NamedTuple):
    """The cells of one outcome, with the age at which each became known."""

    scope: Integers
    day: Integers
    age: Integers
    weight: Floats
    amount: Floats

    def where(self, chosen: Integers) -> "Arrivals":
        return Arrivals._make(column[chosen] for column in self)


@dataclass(frozen=True)
class Days:
    """Cohorts as they were known at one tick, oldest first."""

    starts: NDArray[np.int64]
    ages: Integers  # capped at `oldest`
    oldest: int  # the age at which a cohort is mature
    sums: Floats  # by SUMS, outcome, scope and day
    arrivals: dict[int, Arrivals]  # of each outcome that takes a label to know
    currencies: frozenset[str]  # as in a Tally

    @property
    def traffic(self) -> Floats:
        """By scope and day."""
        return np.asarray(self.sums[WEIGHT].sum(axis=0))

    @property
    def flags_known(self) -> Flags:
        """By day: whether the outcomes of flagged transactions can be known."""
        declined = self.sums[WEIGHT, DECLINED, 0]
        return np.asarray(declined <= _MOST_DECLINED * (declined + self.sums[WEIGHT, FLAGGED, 0].sum(axis=0)))


class Cohorts:
    """One reading of the ledger, which serves many ticks."""

    def __init__(self, ledger: Reader, span: Span, selection: Selection) -> None:
        cells, labels = ledger.cohorts(span, selection), ledger.config.labels
        self._start, self._oldest = span.start, -(-labels.maturity // DAY)
        self._shape = (LEFT_OUT + 1, len(selection.scopes), (span.end - span.start) // DAY)
        outcome, scope, day, age = (
            cells[name].to_numpy().astype(np.intp) for name in ("outcome", "scope", "day", "age")
        )
        self._known = day + age  # ascending
        self._place = np.ravel_multi_index((outcome, scope, day), self._shape)
        self._cells = np.array([cells[name].to_numpy() for name in SUMS], np.float64)
        self._sums, self._summed = np.zeros((len(SUMS), *self._shape)), 0

        every = Arrivals(scope, day, age, self._cells[WEIGHT], self._cells[AMOUNT])
        awaited = (TP, FN) if labels.silence_is_legit else (TP, FP, FN, TN)
        self._arrivals = {kind: every.where(np.flatnonzero(outcome == kind)) for kind in awaited}
        own = cells.filter((scope == 0) & (age == 0)).select(["day", "currency", "rated"]).to_pylist()
        self._currencies = {(it["day"], it["currency"] or "") for it in own if it["currency"] or it["rated"]}

    def at(self, tick: int, start: int, end: int) -> Days:
        """The days from `start` to `end`."""
        today, first, stop = ((time - self._start) // DAY for time in (tick - DAY, start, end))
        self._sum_through(int(np.searchsorted(self._known, today, "right")))
        arrivals = {}
        for kind, cells in self._arrivals.items():
            chosen = np.flatnonzero(
                (cells.day >= first) & (cells.day < stop) & (cells.day + cells.age <= today)
            )
            own = cells.where(chosen)
            arrivals[kind] = own._replace(day=own.day - first)
        days = np.arange(first, stop)
        return Days(
            starts=self._start + days * DAY,
            ages=np.minimum(today - days, self._oldest),
            oldest=self._oldest,
            sums=self._sums[..., first:stop].copy(),
            arrivals=arrivals,
            currencies=frozenset(currency for day, currency in self._currencies if first <= day < stop),
        )

    def _sum_through(self, stop: int) -> None:
        if stop < self._summed:
            self._sums[:], self._summed = 0, 0
        new = slice(self._summed, stop)
        for sums, column in zip(self._sums, self._cells, strict=True):
            sums += np.bincount(self._place[new], column[new], sums.size).reshape(self._shape)
        self._summed = stop

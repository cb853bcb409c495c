"""Fraud and legitimate weight and amount by descending score: what every ranking and cost is read from."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Floats
from monitor.metrics.intervals import Count
from monitor.metrics.tally import Tally

# Outcomes at the deployed threshold: the rows of a Curve's arrays.
TP, FP, FN, TN = range(4)
FRAUD, LEGIT = slice(TP, None, 2), slice(FP, None, 2)  # the two rows of a class, flagged first
FLAGGED, PASSED = slice(TP, FN), slice(FN, None)  # the two rows of a decision, fraud first
_LEFT_OUT = 4

_VAST = 1e300
_SCORE_PLACES = 6  # of Tally.score_sum


class Amounts(NamedTuple):
    """As in a Tally, but with each missing amount at the mean of its outcome."""

    amount: Floats
    amount_w2: Floats
    amount2_w2: Floats


def counts_as_legit(tally: Tally, silence_is_legit: bool) -> Flags:
    """A declined payment cannot be charged back, so its silence never counts."""
    return tally.legit | ~(tally.fraud | tally.blocked) if silence_is_legit else tally.legit


class Curve:
    """Rows with no known outcome are left out. Each array is summed when it is first asked for.

    A *level* is a distinct score of the tally, highest first. `weight`, `weight2` and `amounts` have a
    row for each outcome and a column for each level. A *cut* k flags the first k levels, so arrays by
    cut, such as `caught`, are one longer and start with flagging nothing.
    """

    def __init__(self, tally: Tally, silence_is_legit: bool = True) -> None:
        self.tally = tally
        self.known = tally.fraud | counts_as_legit(tally, silence_is_legit)  # by cell, as `outcome` is
        self.outcome: NDArray[np.intp] = np.where(self.known, 2 * ~tally.flagged + ~tally.fraud, _LEFT_OUT)
        self.totals = self.by_outcome(tally.weight)
        self.frauds = float(self.totals[TP] + self.totals[FN])
        self.legits = float(self.totals[FP] + self.totals[TN])

    def by_outcome(self, column: Floats) -> Floats:
        return _sums(self.outcome, column, _LEFT_OUT + 1)[:_LEFT_OUT]

    def by_level(self, column: Floats) -> Floats:
        """A column of the tally, summed by outcome and level."""
        levels = len(self.scores)
        sums = _sums(self._place, column, (_LEFT_OUT + 1) * levels)
        return sums.reshape(_LEFT_OUT + 1, levels)[:_LEFT_OUT]

    @cached_property
    def counts(self) -> tuple[Count, ...]:
        """The four outcomes at the deployed threshold."""
        weight, weight2 = self.totals.tolist(), self.by_outcome(self.tally.weight2).tolist()
        units = [
            sum(weight2[side]) / sum(weight[side]) if sum(weight[side]) > 0 else 1.0
            for side in (FLAGGED, FLAGGED, PASSED, PASSED)
        ]
        if self.tally.fraud_units:
            units[FRAUD] = self.tally.fraud_units
        return tuple(map(Count, weight, weight2, units))

    @cached_property
    def _levels(self) -> tuple[Floats, NDArray[np.intp]]:
        ascending, place = np.unique(self.tally.score, return_inverse=True)
        return ascending[::-1], len(ascending) - 1 - place

    @property
    def scores(self) -> Floats:
        """The least score of each level."""
        return self._levels[0]

    @property
    def level(self) -> NDArray[np.intp]:
        """The level of each cell of the tally."""
        return self._levels[1]

    @cached_property
    def _place(self) -> NDArray[np.intp]:
        return self.outcome * len(self.scores) + self.level

    @cached_property
    def weight(self) -> Floats:
        return self.by_level(self.tally.weight)

    @cached_property
    def weight2(self) -> Floats:
        return self.by_level(self.tally.weight2)

    @cached_property
    def amounts(self) -> Amounts:
        return Amounts(*map(self.by_level, self._cell_amounts))

    @cached_property
    def total_amounts(self) -> Amounts:
        """By outcome."""
        return Amounts(*map(self.by_outcome, self._cell_amounts))

    @cached_property
    def fraud(self) -> Floats:
        """Weight by level."""
        return both(self.weight[FRAUD])

    @cached_property
    def legit(self) -> Floats:
        return both(self.weight[LEGIT])

    @cached_property
    def caught(self) -> Floats:
        """Fraud weight flagged, by cut."""
        return above(self.fraud)

    @cached_property
    def false_alarms(self) -> Floats:
        return above(self.legit)

    def cut(self, threshold: float) -> int:
        """The cut that flags `score >= threshold`."""
        return len(self.scores) - int(np.searchsorted(self.scores[::-1], threshold))

    def threshold(self, cut: int) -> float:
        """A threshold that makes this cut (1 or more): a true score, or a neat one for the edge of a bin."""
        edge = float(self.scores[cut - 1])
        cells = np.flatnonzero(self.level == cut - 1)
        cells = cells[self.tally.rows[cells] > 0]
        if not len(cells):
            return edge
        least = round(float((self.tally.score_sum[cells] / self.tally.rows[cells]).min()), _SCORE_PLACES)
        if edge < -_VAST:  # the lowest cell of an unbounded range
            return least
        if least - edge > 10**-_SCORE_PLACES:
            # No finer than four places: a mean to six may have been rounded up, past the score itself.
            for places in range(_SCORE_PLACES - 1):
                neat = math.ceil(edge * 10**places) / 10**places
                if edge <= neat <= least:
                    return float(neat)
        return edge

    def lacks_amounts(self, outcome: int) -> bool:
        """Whether this outcome's class has rows, none of them with an amount."""
        same_class = slice(outcome % 2, None, 2)
        return bool(self.totals[same_class].any() and not self._priced[same_class].any())

    @cached_property
    def _priced(self) -> Floats:
        return self.by_outcome(self.tally.priced)

    @cached_property
    def _cell_amounts(self) -> Amounts:
        tally = self.tally
        given = Amounts(tally.amount, tally.amount_w2, tally.amount2_w2)
        if not self._priced.any() or np.array_equal(self._priced, self.totals):
            return given
        missing = np.maximum(tally.weight - tally.priced, 0)
        missing2 = ratio(missing * tally.weight2, tally.weight)

        def mean_of(total: Floats, weight: Floats) -> Floats:
            """By outcome; one with no amount at all borrows from the rest of its class."""
            of_class = ratio(total + np.roll(total, 2), weight + np.roll(weight, 2))
            return np.where(self._priced > 0, ratio(total, weight), of_class)

        mean = mean_of(self.by_outcome(tally.amount), self._priced)
        square = mean_of(self.by_outcome(tally.amount2_w2), self.by_outcome(tally.weight2 - missing2))
        # A filled-in amount varies as a real one does, and shares the error of the mean as well.
        square = mean**2 + np.maximum(square - mean**2, 0) * (1 + mean_of(self.totals, self._priced))
        mean, square = np.append(mean, 0)[self.outcome], np.append(square, 0)[self.outcome]
        return Amounts(
            given.amount + missing * mean,
            given.amount_w2 + missing2 * mean,
            given.amount2_w2 + missing2 * square,
        )


def both(pair: Floats) -> Floats:
    """The sum of two outcomes' rows."""
    total: Floats = pair[0] + pair[1]
    return total


def above(by_level: Floats) -> Floats:
    """From an array by level to its sum over the flagged levels, by cut."""
    sums = np.zeros(len(by_level) + 1)
    np.cumsum(by_level, out=sums[1:])
    return sums


def ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where `bottom` is."""
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)


def _sums(group: NDArray[np.intp], values: Floats, groups: int) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64, copy=False)

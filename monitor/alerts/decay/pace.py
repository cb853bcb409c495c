"""How fast one outcome's labels come, learned from cohorts of any age.

The views' delay curve waits for mature transactions. This one chains together the growth from each age to the
next, so it is there as soon as the baseline is; what lies beyond the oldest age yet seen cancels out.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.alerts.decay.cohorts import WEIGHT, WEIGHT2, Days
from monitor.arrays import Flags, Floats
from monitor.metrics.curve import ratio
from monitor.times import DAY

BORROWED = 200  # a segment's curve leans on that of all traffic as on this many rows
_USUAL_CLUMP, _LEAST_CLUMP, _CLUMP_PRIOR_ROWS = 3.0, 1.5, 40
_WEEKDAY_EVIDENCE = 25  # a chi-square on six degrees of freedom
_SPREE = 8  # rows
_STRAY = 0.02  # of labels may come at any age, whatever the curve says


@dataclass(frozen=True)
class Pace:
    steps: Floats  # by scope and age: the share that comes at that age
    weekdays: Floats  # how much more than usual comes on each day of the week
    unit: float  # a row's weight
    clump: float  # the variance of a count over its mean; frauds come a card at a time
    learned_from: Floats  # weight, by scope

    @classmethod
    def learned(cls, days: Days, outcome: int, chosen: Flags) -> Self:
        cells, scopes, ages = days.arrivals[outcome], days.sums.shape[2], days.oldest + 1
        weight = cells.weight * chosen[cells.day]
        total, squares = days.sums[[WEIGHT, WEIGHT2], outcome, 0] @ chosen
        unit = max(float(squares / total), 1.0) if total > 0 else 1.0

        new = np.bincount(cells.scope * ages + cells.age, weight, scopes * ages).reshape(scopes, ages)
        ended = np.bincount(cells.scope * ages + days.ages[cells.day], weight, scopes * ages).reshape(
            scopes, ages
        )
        # In cohorts that reached each age.
        so_far = (np.cumsum(new - ended, axis=1) + ended).astype(np.float64)
        usual = ratio(new[0].astype(np.float64), so_far[0])
        lean = BORROWED * unit * so_far[0] / max(so_far[0].max(), 1e-9)
        growth = np.clip(ratio(new + lean * usual, so_far + lean), -1, 1)
        known = np.ones((scopes, ages))
        known[:, :-1] = np.cumprod(1 - growth[:, :0:-1], axis=1)[:, ::-1]
        steps = np.diff(np.minimum(known, 1), axis=1, prepend=0).clip(0)

        plain = cls(steps / steps.sum(axis=1, keepdims=True), np.ones(7), unit, unit, new.sum(axis=1))
        return plain._with_noise(days, counts(days, outcome, 0) * chosen[:, None])

    def reported(self, days: Days) -> Floats:
        """By scope and day: the share that is known by now."""
        # On a day without deliveries labels pile up, so every cohort is in effect that much younger.
        backlog = np.cumsum(1 - self.weekdays / self.weekdays.mean())
        behind = (backlog - backlog.mean())[(days.starts // DAY + days.ages) % 7]
        ages = days.ages - behind * (days.ages < days.oldest)
        return np.asarray(self.steps @ (ages[:, None] + 1 - np.arange(days.oldest + 1)).clip(0, 1).T)

    def excess(self, days: Days, outcome: int, chosen: Flags, reported: Floats) -> Floats:
        """By weight or amount, scope and day: what came in lumps, as when one card is drained."""
        cells, traffic = days.arrivals[outcome], days.traffic
        known = days.sums[WEIGHT, outcome] @ chosen
        rate = ratio(known, (traffic * reported) @ chosen)
        share = self.steps[cells.scope, cells.age] * self._calendar(days)[cells.day, cells.age]
        most = 2 * rate[cells.scope] * traffic[cells.scope, cells.day] * share + _SPREE * self.unit
        amount = ratio(
            np.bincount(cells.scope, cells.amount * chosen[cells.day], len(known)).astype(float), known
        )
        place = cells.scope * traffic.shape[1] + cells.day
        lumps = (cells.weight - most, cells.amount - most * amount[cells.scope].clip(amount[0]))
        return np.array(
            [np.bincount(place, lump.clip(0), traffic.size).reshape(traffic.shape) for lump in lumps]
        )

    def hurried(self, scope: int, speeds: Floats) -> Self:
        """One scope's curve at each of these speeds, which take the place of the scopes."""
        ages = np.arange(self.steps.shape[1]) + 0.5  # a cohort's mean age at its first midnight is half a day
        curve = np.append(0, np.cumsum(self.steps[scope]))
        known = np.interp(np.outer(speeds, ages), np.append(0, ages), curve)
        return replace(self, steps=np.diff(known, axis=1, prepend=0))

    def fit(self, days: Days, arrived: Floats) -> Floats:
        """By scope and day: twice the log likelihood of the ages in `arrived`, whatever their number."""
        steps = self.steps + _STRAY / self.steps.shape[1]
        due = (self._calendar(days) + _STRAY) * _reached(days)
        arrived = arrived.clip(0)
        fit = np.log(steps) @ arrived.T - arrived.sum(axis=1) * np.log(steps @ due.T)
        return np.asarray(2 * fit / self.clump)

    def _calendar(self, days: Days) -> Floats:
        """By day and age."""
        return np.asarray(self.weekdays[_weekdays(days)])

    def _with_noise(self, days: Days, arrived: Floats) -> Self:
        """Learns from how each cohort's labels spread over its ages, which no change of level affects."""
        totals = arrived.sum(axis=1, keepdims=True).clip(0)

        def expected(weekdays: Floats) -> tuple[Floats, float]:
            due = self.steps[0] * weekdays[place] * reached
            share = due / np.maximum(due.sum(axis=1, keepdims=True), 1e-12)
            due = totals * share
            squares = ((np.minimum(arrived, 2 * due + _SPREE * self.unit) - due) ** 2).sum()
            prior = _CLUMP_PRIOR_ROWS * self.unit
            clump = (squares + prior * _USUAL_CLUMP * self.unit) / ((due * (1 - share)).sum() + prior)
            return due, max(float(clump), _LEAST_CLUMP * self.unit)

        place, reached = _weekdays(days), _reached(days)
        due, clump = expected(self.weekdays)
        came, owed = (np.bincount(place.ravel(), each.ravel(), 7).clip(0) for each in (arrived, due))
        unevenness = ratio((came - owed) ** 2, owed).sum()
        if unevenness > _WEEKDAY_EVIDENCE * _LEAST_CLUMP * self.unit:
            weekdays = (came + self.unit) / (owed + self.unit)
            if unevenness > _WEEKDAY_EVIDENCE * (by_weekday := expected(weekdays)[1]):
                return replace(self, weekdays=weekdays, clump=by_weekday)
        return replace(self, clump=clump)


def counts(days: Days, outcome: int, scope: int) -> Floats:
    """Weight by day and age."""
    cells, shape = days.arrivals[outcome], (len(days.ages), days.oldest + 1)
    own = cells.weight * (cells.scope == scope)
    return (
        np.bincount(cells.day * shape[1] + cells.age, own, shape[0] * shape[1]).reshape(shape).astype(float)
    )


def _reached(days: Days) -> Flags:
    return np.asarray(np.arange(days.oldest + 1) <= days.ages[:, None])


def _weekdays(days: Days) -> np.ndarray:
    return np.asarray((days.starts[:, None] // DAY + np.arange(days.oldest + 1)) % 7)

"""The usual flag rate at each time of the week, and how far chance moves it. Pure numpy."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.arrays import Flags, Floats, Integers
from monitor.times import DAY, HOUR, MINUTE, WEEK

PERIOD = 5 * MINUTE
BURST = 30  # flags that one card can bring within minutes

# The rate is a product of one factor for each of these, given as a span and the cycle that it repeats in: the
# broad sweep of the day, the hour, the weekday, the five minutes (a nightly billing run) and the hour of the
# week (Saturday night).
_CYCLES = ((HOUR, DAY), (HOUR, DAY), (DAY, WEEK), (PERIOD, DAY), (HOUR, WEEK))
_NEIGHBOURS = (-2, -1, -1, 0, 0, 0, 1, 1, 2)  # the hours that the broad sweep pools
_SWEEP_PRIOR = 30.0  # flags added to both sides, for hours that had next to none
_USUAL_WOBBLE, _ITS_WEIGHT = 0.14, 7  # assumed of a day's rate, and worth this many days of evidence
_LEAST_CLUSTERING = 2.5
DAYS_FOR_WEEKDAYS = 14


@dataclass(frozen=True)
class FlagRhythm:
    level: float
    factors: list[list[float]]  # for each of _CYCLES; empty where it was not learned
    clustering: float  # the variance of a count of flags over its mean: 1 if they came one by one
    wobble: float  # the standard deviation of the log of a day's rate, which more traffic does not lessen
    flags: float  # that it was learned from

    def rate(self, local: Integers) -> Floats:
        """For the periods that start at these local times."""
        rate = np.full(len(local), self.level)
        for (span, cycle), factors in zip(_CYCLES, self.factors, strict=True):
            if factors:
                rate *= np.array(factors)[local % cycle // span]
        return rate.clip(max=1)

    @classmethod
    def learned(cls, local: Integers, rows: Floats, flags: Floats) -> Self:
        """From periods that each hold a row, and at least one flag between them."""
        if len(np.unique(local // DAY)) >= DAYS_FOR_WEEKDAYS:
            usual = ~_in_storm(local, rows, flags)
            if flags[usual].any():
                local, rows, flags = local[usual], rows[usual], flags[usual]
        level = float(flags.sum() / rows.sum())
        expected = rows * level
        days = np.unique(local // DAY, return_inverse=True)[1]
        hours = np.unique(local // HOUR, return_inverse=True)[1]
        seen = days.max() + 1

        # An hour's noise is measured against the same hour of other days, so that the rhythm is not in it.
        fitted = _fitted(flags, _fitted(flags, expected, local % DAY // HOUR), days)
        freedom = hours.max() + 1 - seen - len(np.unique(local % DAY // HOUR)) + 1
        misfit = _tamed(_misfits(sums(hours, flags), sums(hours, fitted)), _LEAST_CLUSTERING)
        clustering = max(misfit.sum() / max(freedom, 1), _LEAST_CLUSTERING)

        factors: list[list[float]] = []
        for span, cycle in _CYCLES:
            if cycle == WEEK and seen < DAYS_FOR_WEEKDAYS:
                factors.append([])  # one Monday says nothing of Mondays
                continue
            # Whole days wobble, which must not pass for the rhythm within a day.
            against = expected if span == DAY else _fitted(flags, expected, days)
            group = local % cycle // span
            found, due = (sums(group, each, cycle // span) for each in (flags, against))
            factor = _shrunk(found, due, clustering) if factors else _smoothed(found, due)
            expected = expected * factor[group]
            factors.append(np.round(factor, 3).tolist())

        wobble = _wobble(sums(days, flags), sums(days, expected), clustering)
        return cls(level, factors, float(clustering), wobble, float(flags.sum()))


def sums(group: Integers, values: Floats, groups: int = 0) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64)


def _wobble(found: Floats, due: Floats, clustering: float) -> float:
    """From each day's flags. Days with few flags say little, so the usual wobble then prevails."""
    fitted = 7 if len(due) >= DAYS_FOR_WEEKDAYS else 1
    chance = clustering / (due + 1)
    misfit = _tamed(np.log((found + 1) / (due + 1)) ** 2, _USUAL_WOBBLE**2)
    excess = misfit * len(due) / max(len(due) - fitted, 1) - chance
    weight = (_USUAL_WOBBLE**2 / (_USUAL_WOBBLE**2 + chance)) ** 2 * (1 - fitted / len(due))
    variance = (weight @ excess + _ITS_WEIGHT * _USUAL_WOBBLE**2) / (weight.sum() + _ITS_WEIGHT)
    # The usual rate was itself learned from days that wobbled.
    return float(np.sqrt(max(variance, _USUAL_WOBBLE**2) * (1 + fitted / len(due))))


def _fitted(flags: Floats, expected: Floats, group: Integers) -> Floats:
    """`expected`, scaled to each group's own total."""
    scale = sums(group, flags) / np.maximum(sums(group, expected), 1e-12)
    return np.asarray(expected * scale[group])


def _misfits(found: Floats, due: Floats) -> Floats:
    """The terms of chi-square."""
    return np.asarray((found - due) ** 2 / np.maximum(due, 1e-12))


def _tamed(squares: Floats, least_variance: float) -> Floats:
    """Cut off at about four standard deviations, so that one wild hour or day cannot deafen the detector."""
    return np.minimum(squares, 16 * max(2.2 * float(np.median(squares)), least_variance))


def _in_storm(local: Integers, rows: Floats, flags: Floats) -> Flags:
    """The periods of hours with far more flags than that hour has on most days, and in most weeks."""
    hours, hour = np.unique(local // HOUR, return_inverse=True)
    rows, flags = sums(hour, rows), sums(hour, flags)
    usual = np.zeros(len(hours))
    for group in (hours % 24, hours % 168, np.zeros_like(hours)):
        order = np.lexsort((flags / rows, group))
        first, stop = (np.searchsorted(group[order], group, side) for side in ("left", "right"))
        usual = np.maximum(usual, (flags / rows)[order][(first + stop - 1) // 2])
    storm: Flags = flags > 2 * usual * rows + BURST
    return storm[hour]


def _smoothed(found: Floats, due: Floats) -> Floats:
    """Thin traffic cannot show what each hour of the night is like, but it does show the night."""
    found, due = (
        sum((np.roll(each, by) for by in _NEIGHBOURS), np.full(len(each), _SWEEP_PRIOR))
        for each in (found, due)
    )
    return found / due


def _shrunk(found: Floats, due: Floats, clustering: float) -> Floats:
    """Each group's flags over its expected ones, drawn towards 1 by as much as chance explains."""
    spread = (_misfits(found, due).sum() - clustering * np.count_nonzero(due)) / due.sum()
    prior = clustering / max(spread, 1e-4)
    # A lone group that stands far out is believed, however alike the others are.
    priors = np.where((found - due) ** 2 > 16 * clustering * np.maximum(due, found), min(prior, 1), prior)
    return np.asarray((found + priors) / (due + priors))

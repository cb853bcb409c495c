"""When a run of flag counts has left its rhythm, and when it is back. Pure numpy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from monitor.alerts.flag_rate.rhythm import BURST, PERIOD, FlagRhythm
from monitor.arrays import Flags, Floats, Integers
from monitor.times import DAY

# In periods: from five minutes to a week.
_LOOKBACKS = (1, 2, 3, 6, 12, 24, 48, 96, 288, 576, 1152, 2016)
MEMORY = _LOOKBACKS[-1]
_STEP_LOOKBACKS, _BEFORE_STEP = 3, 24
_LEAST_CALM = 6

# Standard deviations. A step needs fewer: it must also stand out from the hours before it, which rules out
# the usual cause of a false page, a burst on a day of heavy fraud.
_SURE_OF_LEVEL, _SURE_OF_STEP, _SURE_OF_CALM = 5.0, 3.0, 3.0
_CALM_WOBBLE = 0.16  # the most that is allowed for, or a restless stream's alert would never resolve


class Turn(NamedTuple):
    """The periods `start:stop` show a shift, or that it is over."""

    start: int
    stop: int
    ratio: float  # of the flags to the expected ones


def next_shift(
    flags: Floats, expected: Floats, new_from: int, rhythm: FlagRhythm, factor: float
) -> Turn | None:
    """The first, of those that end in a period from `new_from` on."""
    sums = _Sums(flags, expected, new_from)
    turns: list[Turn] = []
    for lookback in _LOOKBACKS:
        start = np.maximum(sums.stop - lookback, 0)
        found, due = sums.between(start, sums.stop)
        wobble = rhythm.wobble**2 / _days(sums.stop - start) + rhythm.clustering / rhythm.flags
        shifted = _beyond(found, due, factor, rhythm.clustering, wobble, _SURE_OF_LEVEL)
        if lookback <= _STEP_LOOKBACKS:
            found_before, due_before = sums.between(np.maximum(start - _BEFORE_STEP, 0), start)
            lately = due * np.maximum((found_before + 1) / (due_before + 1), 1)
            shifted |= (found > lately) & _beyond(
                found, lately, factor, rhythm.clustering, wobble, _SURE_OF_STEP
            )
        turns += sums.first(shifted, start)
    return min(turns, key=lambda turn: turn.stop, default=None)


def next_calm(
    flags: Floats, expected: Floats, new_from: int, rhythm: FlagRhythm, factor: float, shift: float
) -> Turn | None:
    """For periods that all follow a shift by the ratio `shift`."""
    sums = _Sums(flags, expected, new_from)
    # The larger the shift was, the fewer flags it takes to show that it is over.
    still_shifted = max(np.log(factor), abs(np.log(shift)) / 2)
    turns: list[Turn] = []
    for lookback in (each for each in _LOOKBACKS if each >= _LEAST_CALM):
        start = np.maximum(sums.stop - lookback, 0)
        found, due = sums.between(start, sums.stop)
        off = np.abs(np.log((found + 0.5) / (due + 0.5)))
        wobble = min(rhythm.wobble, _CALM_WOBBLE, np.log(factor) / 4) ** 2 / _days(sums.stop - start)
        margin = _SURE_OF_CALM * np.sqrt(rhythm.clustering / np.maximum(due, 1e-9) + wobble)
        calm = (off < np.log(factor) / 2) & (off + margin < still_shifted) & (sums.stop >= _LEAST_CALM)
        turns += sums.first(calm, start)
    return min(turns, key=lambda turn: turn.stop, default=None)


def _beyond(
    found: Floats, due: Floats, factor: float, clustering: float, wobble: Floats, sure: float
) -> Flags:
    """Off by the factor, and by more than one card's burst, chance and the day's wobble together explain."""
    beyond = (due > 0) & (((found >= factor * due) & (found - BURST > due)) | (found * factor <= due))
    found, due = found[beyond], due[beyond]
    found = np.where(found > due, found - BURST, np.maximum(found, np.minimum(0.5, due / factor)))
    log_ratio = np.log(found / due)
    deviance = 2 * (found * log_ratio - found + due) / clustering
    beyond[beyond] = deviance * log_ratio**2 > sure**2 * (log_ratio**2 + deviance * wobble[beyond])
    return beyond


def _days(periods: Integers) -> Floats:
    return np.asarray(periods * (PERIOD / DAY)).clip(1)


class _Sums:
    def __init__(self, flags: Floats, expected: Floats, new_from: int) -> None:
        self.stop = np.arange(new_from, len(flags)) + 1
        self._flags, self._expected = (np.append(0, np.cumsum(each)) for each in (flags, expected))

    def between(self, start: Integers, stop: Integers) -> tuple[Floats, Floats]:
        return self._flags[stop] - self._flags[start], self._expected[stop] - self._expected[start]

    def first(self, holds: Flags, start: Integers) -> Iterator[Turn]:
        for index in np.flatnonzero(holds)[:1]:
            found, due = self.between(start[index], self.stop[index])
            yield Turn(int(start[index]), int(self.stop[index]), float((found + 0.5) / (due + 0.5)))

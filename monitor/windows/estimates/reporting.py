"""How much of a window's fraud has been reported by now, and how sure that is."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats
from monitor.events.schema import Label
from monitor.metrics.curve import above, ratio
from monitor.times import HOUR
from monitor.windows.estimates.delay import Delay
from monitor.windows.feeds.rhythm import LEAST_MISSING, Instants

# A schedule's cycle, and the lull that gives it away, in hours: weekends or weekly files, and daily files.
_CYCLES = ((168, 36), (24, 10))
_LULL = 0.25  # of the labels that an even flow would bring
_BLOCKS = 7
_WITHIN_PERIOD = (np.arange(4)[:, None] + 0.5) / 4


class Ages(NamedTuple):
    """A window's transactions: `rows[k]` of them are between `youngest[k]` and `oldest[k]` old."""

    youngest: Floats
    oldest: Floats
    rows: Floats


class Reported(NamedTuple):
    share: float
    variance: float  # from learning on a finite number of frauds, were they independent


@dataclass(frozen=True)
class Schedule:
    """Labels that come at set times, so that the share known depends on the hour of the day or week."""

    cycle: int  # like the rest, in hours
    made: Instants
    known: Instants
    frauds: Floats

    @classmethod
    def from_cells(cls, cells: pa.Table, flagged: bool) -> Self | None:
        """From the moves of mature rows, with `period` and `known` in hours. None for an even flow."""
        cells = cells.filter(
            (cells["label"].to_numpy() == Label.FRAUD) & (cells["flagged"].to_numpy() == flagged)
        )
        made, known = (cells[name].to_numpy() // HOUR for name in ("period", "known"))
        frauds = cells["rows"].to_numpy()
        for cycle, lull in _CYCLES:
            even = frauds.sum() * lull / cycle
            if even >= LEAST_MISSING and np.ptp(known) >= cycle:
                came = above(np.tile(np.bincount(known % cycle, frauds, cycle), 2))
                if (came[lull:] - came[:-lull]).min() <= _LULL * even:
                    return cls(cycle, made, known, frauds)
        return None

    def counts(self, hour: int, length: int) -> tuple[Floats, Floats]:
        """By age in hours, at this hour of past cycles: the frauds known by then, and those at maturity."""
        reported, final = np.zeros(length), np.zeros(length)
        for cycles in range(0, length, self.cycle):
            age = (hour - self.made) % self.cycle + cycles
            reported += np.bincount(age, self.frauds * (self.known - self.made <= age), length)[:length]
            final += np.bincount(age, self.frauds, length)[:length]
        return reported, final


@dataclass(frozen=True)
class Reporting:
    """Of flagged, or of unflagged, frauds."""

    delay: Delay
    schedule: Schedule | None

    def reported(self, now: int, ages: Ages) -> Reported:
        shares = ages.rows / ages.rows.sum()
        by_period = self.delay.at(ages.youngest + _WITHIN_PERIOD * (ages.oldest - ages.youngest)).mean(axis=0)
        middle = (ages.youngest + ages.oldest) / 2
        if self.schedule is None:
            return self._evenly(middle, shares, float(shares @ by_period))
        hour, part = now // HOUR, now % HOUR / HOUR
        hours = (middle // HOUR).astype(np.intp)
        before, after = (self._on_schedule(each, hours, shares, by_period) for each in (hour, hour + 1))
        # Whether a delivery that falls within this hour has come yet is not known.
        jump = after.share - before.share
        return Reported(before.share + part * jump, before.variance + part * (1 - part) * jump * jump)

    def _evenly(self, ages: Floats, shares: Floats, mean: float) -> Reported:
        order = np.argsort(ages)
        # For a fraud reported at each age, the share of the window in which it would be known.
        seen = 1 - above(shares[order])[np.searchsorted(ages[order], self.delay.ages)]
        steps = np.abs(np.diff(self.delay.reported, prepend=0))
        return Reported(mean, float(steps @ np.square(seen - mean)) / self.delay.frauds)

    def _on_schedule(self, hour: int, hours: Instants, shares: Floats, evenly: Floats) -> Reported:
        assert self.schedule is not None
        length = int(hours.max()) + 1
        if (hour, length) not in self._counted:
            if len(self._counted) > 4 * _BLOCKS:
                self._counted.clear()
            self._counted[hour, length] = self.schedule.counts(hour, length)
        width = -(-length // _BLOCKS)
        reported, final = (
            np.add.reduceat(each, np.arange(0, length, width)) for each in self._counted[hour, length]
        )
        weight = np.bincount(hours // width, shares)
        rate = np.maximum(ratio(reported, final), 0)
        guessed = float(np.bincount(hours // width, shares * evenly)[final <= 0].sum())
        variance = float(ratio(weight * weight * np.abs(rate * (1 - rate)), final).sum())
        return Reported(float(weight @ rate) + guessed, variance + guessed * guessed)

    @cached_property
    def _counted(self) -> dict[tuple[int, int], tuple[Floats, Floats]]:
        return {}

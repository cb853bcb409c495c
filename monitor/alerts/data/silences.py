"""The silences of a feed, and which of those of the scores are outages."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from monitor.arrays import Flags, Floats
from monitor.ledger.activity import ACTIVITY_PERIOD
from monitor.times import DAY, HOUR, MINUTE, WEEK
from monitor.windows.feeds.rhythm import Instants, Pulse

SCORES_MEMORY = 3 * WEEK
SHORTEST_OUTAGE = 10 * MINUTE
_LEAST_MISSING = 100  # scores; a tenth of the usual traffic would still have brought ten


def pulse_of(activity: pa.Table, feed: str, column: str = "events") -> Pulse:
    own = activity.filter(pc.and_(pc.equal(activity["feed"], feed), pc.not_equal(activity[column], 0)))
    return Pulse.of(own["period"].to_numpy(), own[column].to_numpy())


def between(pulse: Pulse, starts: ArrayLike, ends: ArrayLike) -> Floats:
    """`Pulse.events`, for many spans."""
    first, last = (np.searchsorted(pulse.times, each, "right") for each in np.broadcast_arrays(starts, ends))
    return np.asarray(pulse.before[last] - pulse.before[first])


def silences(times: Instants, through: int) -> tuple[Instants, Instants]:
    """The end of each period that had events, and that of the last empty period after it."""
    return times, np.append(times[1:] - ACTIVITY_PERIOD, through)[: len(times)]


def first_tick(ticks: Sequence[int], start: int, end: int, holds: Callable[[int], object]) -> int | None:
    """The first in `start < tick <= end` for which something holds that, once true, stays true."""
    within = ticks[bisect_left(ticks, start + 1) : bisect_left(ticks, end + 1)]
    if not (within and holds(within[-1])):
        return None
    return within[bisect_left(within, True, key=lambda tick: bool(holds(tick)))]


@dataclass(frozen=True)
class ScoreRhythm:
    pulse: Pulse  # it reaches SCORES_MEMORY back from any silence that is asked about
    first: int  # when traffic began
    max_silence: int | None

    @property
    def shortest_outage(self) -> int:
        return self.max_silence or SHORTEST_OUTAGE

    def missing(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        """The scores that these silences would have held, by the same hours of earlier weeks or days."""
        start, end = np.atleast_1d(*np.broadcast_arrays(starts, ends))
        age = start - self.first

        def earlier(shifts: range) -> Floats:
            seen = [
                np.where(age >= back, between(self.pulse, start - back, end - back), np.inf)
                for back in shifts
            ]
            return np.sort(np.array(seen, float), axis=0)

        weeks, days = earlier(range(WEEK, SCORES_MEMORY + 1, WEEK)), earlier(range(DAY, WEEK, DAY))
        # On the first day nothing is known of the night, so a quarter of the last hour's pace must do.
        by_pace = between(self.pulse, start - HOUR, start) * (end - start) / HOUR / 4
        by_pace = np.minimum(by_pace, between(self.pulse, start - DAY, start))
        known = [age >= SCORES_MEMORY, age >= WEEK, age >= DAY]
        return np.asarray(np.select(known, [weeks[1], weeks[0], days[0]], by_pace))

    def is_outage(self, starts: ArrayLike, ends: ArrayLike) -> Flags:
        long = np.atleast_1d(np.subtract(ends, starts) >= self.shortest_outage)
        return long if self.max_silence else long & (self.missing(starts, ends) >= _LEAST_MISSING)

    def first_sign(self, ticks: Sequence[int], start: int, end: int) -> int | None:
        """The first of the ticks by which that silence is an outage."""
        return first_tick(ticks, start, end, lambda tick: self.is_outage(start, tick)[0])

    def outages(self, through: int) -> Iterator[tuple[int, int]]:
        starts, ends = silences(self.pulse.times, through)
        long = ends - starts >= self.shortest_outage
        starts, ends = starts[long], ends[long]
        out = self.is_outage(starts, ends)
        return zip(starts[out].tolist(), ends[out].tolist(), strict=True)

"""Which silences of a label feed are its rhythm, and which are gaps. It is slow to call one a gap."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.arrays import Floats
from monitor.metrics.curve import above
from monitor.times import DAY, HOUR, WEEK

Instants = NDArray[np.int64]

LEAST_MISSING = 25  # labels; so many do not fail to come by chance, even in clumps
_SHORTEST = 6 * HOUR
_HOLIDAY = 3 * DAY
_MEMORY, _MEMORY_SILENCES = 5 * WEEK, 12  # the rhythm is that of the longer of these
_YOUNG = 15 * DAY  # by then a feed has shown two weekends, or two weekly deliveries
_FEW_DELIVERIES = 3  # days with labels
_FIRST_PERIODS = 1000  # more than those days can hold
_CAUGHT_UP = 0.6  # of the missing labels
CATCH_UP_TIME = 2 * DAY


@dataclass(frozen=True)
class Pulse:
    """When a feed had events."""

    times: Instants  # the ends of the periods that had any, ascending
    before: Floats  # the events before each, and lastly all of them

    @classmethod
    def of(cls, times: Instants, events: ArrayLike) -> "Pulse":
        return cls(times, above(np.asarray(events, float)))

    def through(self, instant: int) -> "Pulse":
        stop = int(np.searchsorted(self.times, instant, "right"))
        return Pulse(self.times[:stop], self.before[: stop + 1])

    def followed_by(self, times: Instants, events: ArrayLike) -> "Pulse":
        later = self.before[-1] + np.cumsum(np.asarray(events, float))
        return Pulse(np.concatenate([self.times, times]), np.concatenate([self.before, later]))

    def events(self, start: float, end: float) -> float:
        first, last = np.searchsorted(self.times, [int(start), int(end)], "right")
        return float(self.before[last] - self.before[first])

    @cached_property
    def silences(self) -> Instants:
        """The one after each time but the last."""
        return np.diff(self.times)

    def flowing(self, start: int, end: int) -> int:
        """How much of that time had events, at their usual spacing."""
        first, last = np.searchsorted(self.times, [start, end], "right")
        spacing = np.diff(self.times[first:last], prepend=start)
        return int(np.minimum(spacing, max(HOUR, 4 * np.median(spacing))).sum()) if len(spacing) else 0

    def longest_pause(self, start: int, end: int) -> int:
        first, last = np.searchsorted(self.times, [start, end], "right")
        return int(self.silences[max(first - 1, 0) : last].max(initial=0))


@dataclass(frozen=True)
class Rhythm:
    """A label feed beside the scores. A silence is named by the index of the label period that it follows."""

    labels: Pulse
    scores: Pulse
    maturity: int
    max_silence: int | None

    @property
    def shortest_gap(self) -> int:
        return self.max_silence or min(_SHORTEST, self.maturity // 2)

    def usual(self, index: int) -> int:
        """The longest silence that the feed had lately kept twice, so that one outage teaches nothing."""
        recent = np.sort(self.labels.silences[self._remembered(index) : index])
        return int(recent[-2:][0]) if len(recent) else 0

    def limit(self, index: int) -> int:
        """A longer silence is out of its rhythm."""
        if self.max_silence:
            return self.max_silence
        times, usual = self.labels.times, self.usual(index)
        unseen = 0  # a rhythm that it may have, and has had no time to show
        if times[index] - times[0] < _YOUNG:
            unseen = min(DAY + _HOLIDAY, self.maturity)
        if np.count_nonzero(np.diff(times[: index + 1][:_FIRST_PERIODS] // DAY)) < _FEW_DELIVERIES:
            unseen = self.maturity
        return max(self.shortest_gap, unseen, min(3 * usual, usual + _HOLIDAY))

    def is_gap(self, index: int, as_of: int) -> bool:
        times = self.labels.times
        start, over = int(times[index]), index + 1 < len(times)
        end = int(times[index + 1]) if over else as_of
        if end - start <= (limit := self.limit(index)):
            return False
        # A pause in the scores comes back, up to a maturity later, as a pause in their labels.
        echo = 0 if self.max_silence else self.scores.longest_pause(start - self.maturity, start)
        if (flowing := self.scores.flowing(start, end)) <= max(limit, 1.5 * echo):
            return False
        since = int(times[self._remembered(index)])
        labels, lasted = self.labels.events(since, start), max(start - since, 1)
        by_traffic = self.scores.events(start, end) / max(self.scores.events(since, start), 1)
        missing = labels * min(flowing / lasted, by_traffic)
        if missing < self._least_missing(index) and not self.max_silence:
            return False
        return not (over and self._caught_up(start, end, as_of, missing, labels / lasted))

    def began_late(
        self, expected_from: int, as_of: int, ages: Floats, shares: Floats, backlog: Callable[[], bool]
    ) -> bool:
        """Whether labels were due before the first came, given the `shares` of them that come at `ages`."""
        last, began = len(self.labels.times) - 1, int(self.labels.times[0])
        flowing = self.scores.flowing(expected_from, began)
        soonest = ages[np.argmax(np.cumsum(shares) >= 0.02)]
        if flowing - soonest <= self.limit(last):
            return False
        settled = began + self._catch_up_time(began - expected_from)
        until = min(as_of, settled + _MEMORY, max(int(self.scores.times[-1]), settled + self.maturity))
        if until <= settled:  # it has shown no pace yet
            return flowing > self.maturity and not backlog()
        rate = self.labels.events(settled, until) / (until - settled)
        # Traffic that began as a trickle owes few labels.
        trickle = self.scores.events(expected_from, began) / flowing * self.scores.flowing(began, until)
        missing = rate * float(shares @ np.maximum(flowing - ages, 0))
        missing *= min(trickle / later, 1) if (later := self.scores.events(began, until)) else 1
        if missing < LEAST_MISSING and not self.max_silence:
            return False
        return not self._caught_up(expected_from, began, as_of, missing, rate)

    def _least_missing(self, index: int) -> float:
        """More where labels come in clumps, as on one card."""
        sizes = np.diff(self.labels.before[self._remembered(index) : index + 2])
        return LEAST_MISSING * float(np.clip(np.median(sizes) / 2, 1, 4))

    def _caught_up(self, start: int, end: int, as_of: int, missing: float, rate: float) -> bool:
        reach = end + self._catch_up_time(end - start)
        first, last = np.searchsorted(self.labels.times, [end, min(reach, as_of) + 1])
        came = self.labels.before[first + 1 : last + 1] - self.labels.before[first]
        excess = came - rate * (self.labels.times[first:last] - end)
        return bool(excess.max(initial=0) >= _CAUGHT_UP * missing)

    def _catch_up_time(self, silence: int) -> int:
        return min(silence, CATCH_UP_TIME)

    def _remembered(self, index: int) -> int:
        times = self.labels.times
        return min(int(np.searchsorted(times, times[index] - _MEMORY)), max(index - _MEMORY_SILENCES, 0))

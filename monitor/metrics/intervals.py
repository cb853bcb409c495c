"""95% intervals for shares and for skewed sums, of weighted rows too."""

import math
from typing import NamedTuple

from monitor.metrics.figures import Estimate
from monitor.metrics.normal import Z95

_Z2 = Z95 * Z95


class Count(NamedTuple):
    """A sum of weights."""

    weight: float
    weight2: float  # the sum of their squares, which is its variance
    unit: float = 1.0  # what one more row would weigh

    @classmethod
    def of(cls, rows: float) -> "Count":
        return cls(rows, rows)

    def plus(self, other: "Count") -> "Count":
        return Count(self.weight + other.weight, self.weight2 + other.weight2, max(self.unit, other.unit))

    @property
    def step(self) -> float:
        """The size of the equal rows that would vary as much.

        Half a row is added, since a small sample often holds none of the rare heavy ones.
        """
        return (self.weight2 + self.unit * self.unit / 2) / (self.weight + self.unit / 2)


def share(part: Count, rest: Count) -> Estimate:
    """part / (part + rest), with Wilson's interval on the effective numbers of rows.

    >>> [round(number, 3) for number in share(Count.of(8), Count.of(2))]
    [0.8, 0.49, 0.943]
    """
    part_step, rest_step = part.step, rest.step
    hits, misses = part.weight / part_step, rest.weight / rest_step
    rows = hits + misses
    reach = Z95 * math.sqrt(hits * misses / rows + _Z2 / 4)

    def limit(shift: float) -> float:
        inside = max(hits + _Z2 / 2 + shift, 0) * part_step
        return inside / (inside + max(misses + _Z2 / 2 - shift, 0) * rest_step)

    value = part.weight / (part.weight + rest.weight)
    return within(value, limit(-reach) if hits else 0.0, limit(reach) if misses else 1.0)


def skewed(value: float, variance: float, seen: float, feared: float, trust: float) -> Estimate:
    """The interval of a sum that a few large terms can sway.

    `seen` and `feared` are its third cumulant over its second: 1 for a Poisson count, 0 for a normal
    variable. A sample usually lacks the rare large terms, so the long side is that of a score interval
    with `feared`, which allows for them. The short side is drawn in by `seen`, times `trust`.
    """
    error = math.sqrt(variance)
    seen = min(max(seen, -error), error)

    def reach(side: int) -> float:
        long = side * feared > 0
        shift = (max(side * feared, side * seen) if long else side * seen * trust) * _Z2 / 2
        return shift + math.hypot(Z95 * error, shift)

    return within(value, value - reach(-1), value + reach(1))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """first - second, for independent estimates, by Newcombe's square-and-add."""
    (first_down, first_up), (second_down, second_up) = reaches(first), reaches(second)
    value = first.value - second.value
    return Estimate(
        value, value - math.hypot(first_down, second_up), value + math.hypot(first_up, second_down)
    )


def limits(estimate: Estimate) -> tuple[float, float]:
    """Its interval, or its value twice if it has none."""
    value, low, high = estimate
    return value if low is None else low, value if high is None else high


def reaches(estimate: Estimate) -> tuple[float, float]:
    """How far the interval goes below the value, and above it."""
    low, high = limits(estimate)
    return estimate.value - low, high - estimate.value


def within(value: float, low: float, high: float) -> Estimate:
    """An estimate whose interval holds its value, whatever the rounding."""
    return Estimate(value, min(low, value), max(high, value))


def clipped(estimate: Estimate, least: float, most: float) -> Estimate:
    low, high = limits(estimate)
    return within(estimate.value, max(low, least), min(high, most))

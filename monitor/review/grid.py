"""The thresholds that a review weighs: round numbers, closest together near the deployed one."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from monitor.metrics.curve import Curve, above
from monitor.metrics.tally import Tally

_POINTS = 130
_NEAR = math.log(4)  # from a quarter of today's flags to four times as many


def threshold_grid(tally: Tally, wanted: Iterable[float]) -> tuple[float, ...]:
    """Ascending, from one that flags everything. It holds each of `wanted`."""
    curve = Curve(tally)
    flags = above(np.bincount(curve.level, tally.rows).astype(np.float64))
    today = max(float(tally.rows[tally.flagged].sum()), 1.0)
    path = (
        curve.caught / max(curve.frauds, 1) / 2
        + flags / flags[-1] / 4
        + np.log1p(flags / flags[-1] * 1e4) / math.log1p(1e4)
        + np.clip(np.log(np.maximum(flags, 1) / today) / _NEAR, -1, 1) / 2
    )
    cuts = np.searchsorted(path, np.linspace(path[0], path[-1], _POINTS)[1:-1])
    edges = sorted({curve.threshold(int(cut)) for cut in (*cuts[cuts > 0], 1, len(curve.scores))})
    floor = roundest(edges[0] - abs(edges[0]) / 10, edges[0]) if edges[0] < 0 else 0.0
    return tuple(sorted({floor, *(roundest(*pair) for pair in pairwise(edges)), *wanted}))


def roundest(after: float, through: float) -> float:
    """The number with the fewest digits that is above `after` and at most `through`.

    >>> roundest(0.4132, 0.4391), roundest(0.9991, 0.99973), roundest(388, 431), roundest(-2.7, -2.2)
    (0.43, 0.9995, 400.0, -2.5)
    """
    largest = max(abs(after), abs(through))
    for places in range(-math.ceil(math.log10(largest)), 17 - math.ceil(math.log10(largest))):
        for multiple in (10, 5, 1):
            step = multiple * 10.0**-places
            for steps in (math.floor(through / step) + 1, math.floor(through / step)):
                if after < (number := round(steps * step, places)) <= through:
                    return number + 0.0
    return through

"""How scores are cut into cells. Bins depend on `scores.range` alone.

Real scores crowd towards both ends of their range, so the bins are equal steps of asinh(logit / 4).
"""

from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Integers

_STEPS = 1408  # fine bins a unit; one is 0.0007 wide at a score of 0.5
COARSE = 5  # bits of a fine bin that a coarse one drops
_TINY = 1e-100
_FEW_CUTS = 16

Limits = tuple[float, float] | None


def bins_of(scores: Floats, limits: Limits) -> Integers:
    """The fine bin of each."""
    if limits is None or not all(map(isfinite, limits)):
        steps = np.arcsinh(scores) * (_STEPS // 2)
    else:
        steps = np.maximum(scores - limits[0], _TINY)
        steps /= np.maximum(limits[1] - scores, _TINY)
        np.log(steps, out=steps)
        steps /= 4
        np.arcsinh(steps, out=steps)
        steps *= _STEPS
    bins: Integers = np.floor(steps, out=steps).astype(np.int64)
    return bins


def least_scores(bins: Integers, limits: Limits) -> Floats:
    """Of each fine bin."""
    with np.errstate(over="ignore"):
        if limits is None or not all(map(isfinite, limits)):
            return np.sinh(bins / (_STEPS // 2))
        low, high = limits
        # Measured from the nearer end, where floats are finest.
        inset = (high - low) / (1 + np.exp(4 * np.abs(np.sinh(bins / _STEPS))))
    return np.where(bins >= 0, high - inset, low + np.where(inset < 10 * _TINY, 0, inset))


def cuts_reached(scores: Floats, cuts: Floats) -> NDArray[np.signedinteger[Any]]:
    """How many of the rising cuts each score is at or above."""
    if len(cuts) > _FEW_CUTS:
        return np.searchsorted(cuts, scores, "right")
    reached = np.zeros(len(scores), np.int8)
    for cut in cuts:
        reached += scores >= cut
    return reached

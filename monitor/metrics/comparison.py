"""DeLong's paired test: do two models rank the same transactions equally well?"""

import math
from typing import NamedTuple

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.metrics.curve import above
from monitor.metrics.figures import Estimate
from monitor.metrics.normal import Z95, normal_cdf


class Comparison(NamedTuple):
    first_auc: float
    second_auc: float
    difference: Estimate  # first - second
    z: float | None  # None where the difference has no variance, as between equal rankings
    p_value: float | None  # two-sided


def compare(first: Floats, second: Floats, fraud: Flags, weight: Floats | None = None) -> Comparison | None:
    """The arrays have an entry for each transaction of known outcome. None without two of each class."""
    if weight is None:
        weight = np.ones(len(fraud))
    classes = (fraud & (weight > 0), ~fraud & (weight > 0))
    if min(map(np.count_nonzero, classes)) < 2:
        return None
    ours, theirs = (_placements(scores, fraud, weight) for scores in (first, second))
    first_auc, second_auc = (float(np.average(each[fraud], weights=weight[fraud])) for each in (ours, theirs))
    lead, variance = first_auc - second_auc, 0.0
    gap = ours - theirs - lead
    for rows in classes:
        shares = weight[rows] / weight[rows].sum()
        variance += float(np.square(shares * gap[rows]).sum() / (1 - np.square(shares).sum()))
    error = math.sqrt(variance)
    difference = Estimate(lead, max(lead - Z95 * error, -1.0), min(lead + Z95 * error, 1.0))
    if error < 1e-14:
        return Comparison(first_auc, second_auc, difference, None, None)
    return Comparison(first_auc, second_auc, difference, lead / error, 2 * normal_cdf(-abs(lead / error)))


def _placements(scores: Floats, fraud: Flags, weight: Floats) -> Floats:
    """For each transaction, the share of the other class against which it is ranked rightly."""
    _, level = np.unique(scores, return_inverse=True)

    def share_below(weights: Floats) -> Floats:
        sums = above(np.bincount(level, weights).astype(np.float64, copy=False))
        shares: Floats = (sums[1:] + sums[:-1]) / (2 * sums[-1])
        return shares[level]

    return np.where(fraud, share_below(weight * ~fraud), 1 - share_below(weight * fraud))

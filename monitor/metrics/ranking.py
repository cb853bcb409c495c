"""How well the scores rank, whatever the threshold."""

import math

import numpy as np

from monitor.arrays import Floats
from monitor.metrics import reasons
from monitor.metrics.curve import FN, FP, FRAUD, LEGIT, TN, TP, Curve, ratio
from monitor.metrics.figures import Estimate
from monitor.metrics.intervals import Count, clipped, limits, reaches, share, skewed
from monitor.metrics.normal import Z95
from monitor.metrics.reasons import Undefined

_MANY_ROWS = 30
# These are set by the coverage that benchmarks/intervals.py measures.
_TRUST = 0.9
_UNSEEN_ROWS = 0.1
_NEAR_NORMAL = 0.15  # a skewness


def need_frauds(curve: Curve) -> None:
    if curve.frauds <= 0:
        raise Undefined(reasons.NO_FRAUDS)


def need_both_classes(curve: Curve) -> None:
    need_frauds(curve)
    if curve.legits <= 0:
        raise Undefined(reasons.NO_LEGITIMATE)


def placements(curve: Curve) -> tuple[Floats, Floats]:
    """By level: the share of legitimate weight that a fraud there beats, and of fraud that beats a legit."""
    need_both_classes(curve)
    alarms, caught = curve.false_alarms, curve.caught
    return 1 - (alarms[1:] + alarms[:-1]) / (2 * alarms[-1]), (caught[1:] + caught[:-1]) / (2 * caught[-1])


def delong(curve: Curve) -> tuple[float, float]:
    """The AUC and DeLong's variance of it."""
    return _auc_moments(curve)[:2]


def _auc_moments(curve: Curve) -> tuple[float, float, float]:
    """The AUC, its variance and its third cumulant."""
    of_fraud, of_legit = placements(curve)
    area = min(max(float((curve.fraud * of_fraud).sum() / curve.caught[-1]), 0.0), 1.0)
    variance = third = 0.0
    for placement, rows in ((of_fraud, FRAUD), (of_legit, LEGIT)):
        flagged, passed = curve.counts[rows]
        weight, weight2, _ = flagged.plus(passed)
        gap = placement - area
        squares = curve.weight2[rows] * (gap * gap)
        size = max(weight * weight / weight2, 2) if weight2 > 0 else 2
        variance += float(squares.sum()) / weight / weight * size / (size - 1)
        cubes = (squares * gap).sum(axis=1)
        third += float(cubes[0] * flagged.step + cubes[1] * passed.step) / weight / weight / weight
    return area, variance, third


def auc(curve: Curve) -> Estimate:
    """With DeLong's own interval where the estimate is near normal, and otherwise with one that leans."""
    area, variance, third = _auc_moments(curve)
    fewest = max(min(curve.frauds / max(curve.tally.fraud_units or [1]), curve.legits), 1)
    # What one more row of the rarer class would do, were it ranked at random.
    unseen = (0.5 - area) / fewest
    # A few rows can be placed alike by chance: add the variance of one that is spread as widely as is usual.
    cautious = variance + area * (1 - area) / 3 / fewest / fewest
    feared = (third + _UNSEEN_ROWS * unseen**3) / (cautious + _UNSEEN_ROWS * unseen**2)
    if fewest >= _MANY_ROWS and abs(feared) < _NEAR_NORMAL * math.sqrt(variance):
        return plain_interval(area, variance)
    return clipped(skewed(area, cautious, third / cautious if cautious else 0.0, feared, _TRUST), 0.0, 1.0)


def plain_interval(area: float, variance: float) -> Estimate:
    """DeLong's interval as pROC gives it."""
    reach = Z95 * math.sqrt(variance)
    return clipped(Estimate(area, area - reach, area + reach), 0.0, 1.0)


def partial_auc(curve: Curve, max_fpr: float) -> Estimate:
    """With McClish's standardisation, as in scikit-learn."""
    need_both_classes(curve)
    alarms, caught = curve.false_alarms, curve.caught
    limit = max_fpr * alarms[-1]
    stop = int(np.searchsorted(alarms, limit, "right"))
    last = np.interp(limit, alarms[stop - 1 : stop + 1], caught[stop - 1 : stop + 1])
    area = np.trapezoid(np.append(caught[:stop], last), np.append(alarms[:stop], limit))
    chance = max_fpr * max_fpr / 2
    return Estimate(
        min(float(0.5 * (1 + (area / alarms[-1] / caught[-1] - chance) / (max_fpr - chance))), 1.0)
    )


def average_precision(curve: Curve) -> Estimate:
    need_frauds(curve)
    precision = ratio(curve.caught[1:], curve.caught[1:] + curve.false_alarms[1:])
    return Estimate(min(float((curve.fraud * precision).sum() / curve.caught[-1]), 1.0))


def cut_within(curve: Curve, max_fpr: float) -> int:
    """The deepest cut whose false positive rate is at most `max_fpr`."""
    alarms = curve.false_alarms
    return int(np.searchsorted(alarms, max_fpr * alarms[-1] * (1 + 1e-12), "right")) - 1


def tpr_at_fpr(curve: Curve, max_fpr: float) -> Estimate:
    """The interval adds the doubt about where that false positive rate lies to that about the frauds."""
    need_both_classes(curve)
    cut = cut_within(curve, max_fpr)

    def split(weight: Floats, flagged: int, passed: int) -> tuple[Count, Count]:
        weight2 = curve.weight2[flagged] + curve.weight2[passed]
        return (
            Count(float(weight[:cut].sum()), float(weight2[:cut].sum()), curve.counts[flagged].unit),
            Count(float(weight[cut:].sum()), float(weight2[cut:].sum()), curve.counts[passed].unit),
        )

    recall = share(*split(curve.fraud, TP, FN))
    over, under = (count.step for count in split(curve.legit, FP, TN))
    inside, outside = max_fpr * curve.legits, (1 - max_fpr) * curve.legits
    rates = limits(share(Count(inside, inside * over, over), Count(outside, outside * under, under)))
    fewer, more = (float(curve.caught[cut_within(curve, rate)] / curve.caught[-1]) for rate in rates)
    value, (down, up) = recall.value, reaches(recall)
    wider = Estimate(value, value - math.hypot(down, value - fewer), value + math.hypot(up, more - value))
    return clipped(wider, 0.0, 1.0)


def youden_cut(curve: Curve) -> int:
    need_both_classes(curve)
    lead = curve.caught / curve.caught[-1] - curve.false_alarms / curve.false_alarms[-1]
    best = lead.max()
    if best <= 1e-12:
        raise Undefined(reasons.NO_BETTER_THAN_CHANCE)
    return int(np.argmax(lead >= best - 1e-12))

"""In hindsight: where the cheapest threshold lay, and what the deployed one cost beyond it."""

import numpy as np

from monitor.metrics.cost import cheapest_cut, cost_changes
from monitor.metrics.curve import FN, FRAUD, TP, Curve
from monitor.metrics.figures import Estimate
from monitor.metrics.intervals import within
from monitor.metrics.normal import Z95
from monitor.metrics.rules import Costs


def fraud_stake(curve: Curve, costs: Costs) -> tuple[float, float]:
    """The mean and the mean square of what is saved by flagging one fraud."""
    fixed, rate = np.subtract(costs[FN], costs[TP])
    rows = sum(count.weight2 for count in curve.counts[FRAUD])
    if rows <= 0:
        return 0.0, 0.0
    _, one, two = (sums[FRAUD].sum() / rows for sums in curve.total_amounts)
    return float(fixed + rate * one), float(fixed * fixed + rate * (2 * fixed * one + rate * two))


def hindsight(curve: Curve, costs: Costs) -> tuple[Estimate, Estimate]:
    """The cheapest threshold, within the range of those that chance cannot tell from it, and the gap's cost.

    Some threshold must be cheaper than flagging nothing.
    """
    changes, variances = cost_changes(curve, costs)
    best = cheapest_cut(changes)
    # A narrow band of scores often holds no fraud by luck alone, so each comparison allows for one more.
    # Among flagged transactions that one weighs more, if only a random share of them is let through.
    flagged_levels = curve.level[curve.tally.flagged].max(initial=-1) + 1
    among_flagged = np.minimum(np.arange(len(changes)), best) < flagged_levels
    unseen = fraud_stake(curve, costs)[1] * np.where(among_flagged, curve.counts[TP].unit, 1) ** 2
    excess, noise = cost_changes(curve, costs, float(curve.scores[best - 1]))
    alike = np.flatnonzero(excess <= Z95 * np.sqrt(noise + unseen))
    optimal = within(*(curve.threshold(max(int(cut), 1)) for cut in (best, alike[-1], alike[0])))
    # Thresholds that differ by transaction can beat any single one; then there is no gap to pay for.
    gap, reach = -float(changes[best]), Z95 * float(np.sqrt(variances[best] + unseen[best]))
    return optimal, Estimate(max(gap, 0.0), max(gap - reach, 0.0), max(gap + reach, 0.0))

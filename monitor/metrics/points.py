"""A few points of the ROC and cost curves, for plots."""

import numpy as np

from monitor.metrics.cost import cheapest_cut, costs_by_cut, usable_costs
from monitor.metrics.curve import Curve
from monitor.metrics.reasons import Undefined
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally

_MOST_POINTS = 36


def curve_points(tally: Tally, rules: Rules) -> list[tuple[float, float, float, float | None]]:
    """(threshold, fpr, tpr, cost) by descending threshold, ending where everything is flagged.

    They are spread for both a plain and a logarithmic FPR axis, and include the cheapest threshold. Rows
    with no known outcome are left out, so plot them only where `auc` is not withheld.
    """
    curve = Curve(tally, rules.silence_is_legit)
    if curve.frauds <= 0 or curve.legits <= 0:
        return []
    tpr, fpr = curve.caught / curve.caught[-1], curve.false_alarms / curve.false_alarms[-1]
    path = tpr + fpr / 2 + np.log1p(fpr * 1e4) / np.log1p(1e4)
    cuts = np.searchsorted(path, np.linspace(0, path[-1], _MOST_POINTS)[1:])
    try:
        costs = costs_by_cut(curve, usable_costs(curve, rules.costs))
        cuts = np.append(cuts, cheapest_cut(costs))
    except Undefined:
        costs = None
    return [
        (curve.threshold(cut), float(fpr[cut]), float(tpr[cut]), None if costs is None else float(costs[cut]))
        for cut in np.unique(cuts[cuts > 0]).tolist()
    ]

"""What the two estimated views share: a tally with estimated frauds, and what it cannot tell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.figures import Estimate, Figures, Reason
from monitor.metrics.intervals import clipped, reaches
from monitor.metrics.normal import Z95
from monitor.metrics.tally import COLUMNS, Tally
from monitor.windows.estimates.clumping import stretched

LABEL_KEYS = frozenset(key for key, figure in CATALOGUE.items() if figure.needs_labels)
# The figures that rest on flagged transactions alone, and on unflagged ones alone.
_OWN_KEYS = {
    True: {"true_positives", "false_positives", "precision"},
    False: {"false_negatives", "true_negatives", "approved_fraud_rate"},
}
MONEY = ("amount", "amount_w2", "amount2_w2")
SQUARED = ("weight2", "amount_w2", "amount2_w2")
_SUMS = tuple(name for name in COLUMNS if name not in ("score", "flagged", "blocked", "fraud", "legit"))


@dataclass(frozen=True)
class Estimated:
    tally: Tally
    withheld: Mapping[str, Reason] = field(default_factory=dict)
    # The variance of the estimate of flagged frauds. What they gain, the false alarms lose.
    caught_variance: float = 0.0
    missed_spread: float = 1.0  # the variance of the unflagged frauds, over their number

    def without(self, withheld: Mapping[str, Reason]) -> "Estimated":
        return replace(self, withheld={**self.withheld, **withheld})

    def doubted(self, figures: Figures, tally: Tally, clumps: float) -> Figures:
        """Adds to the intervals the doubt that the weights of the tally's frauds cannot carry."""
        metrics = dict(figures.metrics)
        if self.missed_spread > 1 and "approved_fraud_rate" in metrics:
            metrics["approved_fraud_rate"] = clipped(
                stretched(metrics["approved_fraud_rate"], self.missed_spread), 0, 1
            )
        if self.caught_variance:
            for key, rows in (("precision", tally.flagged), ("fpr", ~tally.fraud)):
                if key in metrics:
                    (down, up), value = reaches(metrics[key]), metrics[key].value
                    carried = (1 - value) ** 2 if key == "precision" else 0  # by the weights
                    more = (
                        Z95
                        * math.sqrt(clumps * self.caught_variance * (1 - carried))
                        / float(tally.weight[rows].sum())
                    )
                    wider = Estimate(value, value - math.hypot(down, more), value + math.hypot(up, more))
                    metrics[key] = clipped(wider, 0, 1)
        return Figures(metrics, figures.withheld)


def blind_to(flagged: bool, reason: Reason) -> dict[str, Reason]:
    """The figures that cannot be given without the frauds on that side of the threshold."""
    return dict.fromkeys(LABEL_KEYS - _OWN_KEYS[not flagged], reason)


def scaled(tally: Tally, factor: Floats, columns: Sequence[str] = _SUMS) -> Tally:
    sums: dict[str, Any] = {name: getattr(tally, name) * factor for name in columns}
    return replace(tally, **sums)


def joined(first: Tally, second: Tally) -> Tally:
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(first, name), getattr(second, name)]) for name in COLUMNS
    }
    return replace(first, **columns)

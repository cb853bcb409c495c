"""Frauds come in clumps, as on one card, so a count of them varies more than its size suggests."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats
from monitor.events.schema import Label
from monitor.metrics.curve import FN, FP, TP, Curve
from monitor.metrics.figures import Estimate, Figures
from monitor.metrics.intervals import clipped, reaches, within
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally
from monitor.times import MINUTE

PERIOD = 15 * MINUTE
_WIDTHS = (8, 4, 2)  # in periods: wide enough to hold a clump, and too narrow for the daily rhythm to show
_MOST_IN_A_BIN, _LEAST_BINS, _LEAST_FRAUDS = 60, 100, 50
_DEVIATIONS = 3


@dataclass(frozen=True)
class Clumping:
    """Variances, each over what it would be if frauds were independent."""

    flagged: float = 1.0
    passed: float = 1.0
    shared: float = 0.0  # the covariance of those two counts, for each fraud
    likeness: float = 0.0  # how much of the excess carries over to sums of amounts

    @classmethod
    def from_cells(cls, cells: pa.Table) -> Self:
        """From cells with `period=PERIOD`. Frauds count as independent unless they clearly are not."""
        cells = cells.filter(cells["label"].to_numpy() == Label.FRAUD)
        # In one order, so that sums of floats come out the same to the last bit.
        cells = cells.sort_by([(name, "ascending") for name in ("period", "weight", "amount", "amount2_w2")])
        frauds = cells["rows"].to_numpy().sum()
        if frauds < _LEAST_FRAUDS:
            return cls()
        place = cells["period"].to_numpy() // PERIOD
        place = place - place.min()
        bins = max(_LEAST_BINS, frauds / _MOST_IN_A_BIN)
        place //= next((width for width in _WIDTHS if place.max() / width >= bins), 1)
        flagged = cells["flagged"].to_numpy()

        def jolts(column: str, side: np.ndarray) -> Floats:
            """Second differences: they keep the variance of each bin, and lose any slow trend."""
            return np.diff(np.bincount(place, cells[column].to_numpy() * side), 2) / math.sqrt(6)

        def dispersion(column: str, squares: str, side: np.ndarray) -> float:
            alone = float((cells[squares].to_numpy() * side).sum())
            return max(float(np.square(jolts(column, side)).sum()) / alone, 1.0) if alone > 0 else 1.0

        chance = 1 + _DEVIATIONS * math.sqrt(4 / max(place.max(), 1))
        found = (dispersion("weight", "weight2", side) for side in (flagged, ~flagged))
        caught, missed = (each if each > chance else 1.0 for each in found)
        if caught == missed == 1:
            return cls()
        covariance = float((jolts("weight", flagged) * jolts("weight", ~flagged)).sum())
        of_money = sum(dispersion("amount", "amount2_w2", side) - 1 for side in (flagged, ~flagged))
        shared = max(covariance, 0) / max(float(cells["weight"].to_numpy().sum()), 1)
        return cls(caught, missed, shared, min(of_money / (caught + missed - 2), 1.0))

    def of(self, flagged: bool) -> float:
        return self.flagged if flagged else self.passed

    def widened(self, figures: Figures, tally: Tally, rules: Rules) -> Figures:
        """The tally's figures, with intervals that allow for the clumps."""
        if self == Clumping() or not figures.metrics:
            return figures
        factors = self._factors(Curve(tally, rules.silence_is_legit), rules)
        metrics = dict(figures.metrics)
        for key in metrics.keys() & factors.keys():
            wider = stretched(metrics[key], factors[key])
            if key.startswith("cost"):
                metrics[key] = clipped(wider, 0.0 if (metrics[key].low or 0) >= 0 else -math.inf, math.inf)
            else:
                metrics[key] = clipped(wider, -1.0 if key == "youden_j" else 0.0, 1.0)
        return replace(figures, metrics=metrics)

    def _factors(self, curve: Curve, rules: Rules) -> dict[str, float]:
        """For each figure, its variance over that under independence."""
        counts = curve.counts
        caught, missed = (counts[outcome].weight2 + counts[outcome].unit ** 2 / 2 for outcome in (TP, FN))

        def of_sum(per_caught: float, per_missed: float) -> float:
            first, second = per_caught**2 * caught, per_missed**2 * missed
            cross = 2 * per_caught * per_missed * self.shared * curve.frauds
            return max((self.flagged * first + self.passed * second + cross) / (first + second), 1.0)

        recall = (counts[TP].weight + 0.5) / (curve.frauds + 1)
        precision = (counts[TP].weight + 0.5) / (counts[TP].weight + counts[FP].weight + 1)
        of_recall, of_cost = of_sum(1 - recall, -recall), self._of_cost(curve, rules)
        return {
            **dict.fromkeys(("tpr", "youden_j", "tpr_at_fpr", "auc"), of_recall),
            "amount_recall": 1 + (of_recall - 1) * self.likeness,
            "precision": (1 - precision) * self.flagged + precision,
            "fraud_rate": of_sum(1, 1),
            "approved_fraud_rate": self.passed,
            "cost": of_cost,
            "cost_per_transaction": of_cost,
        }

    def _of_cost(self, curve: Curve, rules: Rules) -> float:
        if rules.costs is None:
            return 1.0
        _, amounts, squares = curve.total_amounts
        alone = excess = 0.0
        for outcome, (fixed, rate) in enumerate(rules.costs):
            even = fixed * fixed * curve.counts[outcome].weight2 + 2 * fixed * rate * amounts[outcome]
            uneven = rate * rate * squares[outcome]
            alone += even + uneven
            if outcome in (TP, FN):
                excess += (self.of(outcome == TP) - 1) * (even + self.likeness * uneven)
        return 1 + excess / alone if 0 < excess < math.inf else 1.0


def stretched(estimate: Estimate, factor: float) -> Estimate:
    """A score interval, had its rows come in clumps of `factor`: its variance and its lean both grow so."""
    if estimate.low is None:
        return estimate
    down, up = reaches(estimate)
    lean = factor * (up - down) / 2
    reach = math.sqrt(factor * up * down + lean * lean)
    value = estimate.value
    return within(value, value - max(reach - lean, down), value + max(reach + lean, up))

"""The figures held to the baseline. Each is a ratio of two sums over outcomes, and higher is worse."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.alerts.decay.cohorts import AMOUNT, AMOUNT2, MISRANKED, MISRANKED2, PRICED, WEIGHT
from monitor.alerts.decay.outlook import Outlook
from monitor.arrays import Flags, Floats
from monitor.metrics.curve import FN, FP, FRAUD, TN, TP
from monitor.metrics.rules import Costs


class Prices(NamedTuple):
    """By outcome, and where a baseline gave them by scope."""

    fixed: Floats
    rate: Floats
    mean_amount: Floats
    mean_square: Floats
    of_mistakes: bool  # net of what the right decision costs, since some outcome earns money

    @classmethod
    def of(cls, costs: Costs | None, baseline: Outlook, chosen: Flags) -> "Prices":
        table = np.array(costs or Costs(), np.float64)
        if earns := bool((table < 0).any()):
            table = (table - table[[TP, TN, TP, TN]]).clip(0)
        means = (baseline.mean(measure, chosen)[..., None] for measure in (AMOUNT, AMOUNT2))
        return cls(table[:, :1, None], table[:, 1:, None], next(means), next(means), earns)

    @property
    def each(self) -> Floats:
        return self.fixed + self.rate * self.mean_amount

    def of_scopes(self, scopes: np.ndarray) -> "Prices":
        return self._replace(mean_amount=self.mean_amount[:, scopes], mean_square=self.mean_square[:, scopes])


# Gives, by outcome, scope and day, the sum of each row's part in the ratio's top, and of its square.
Terms = Callable[[Outlook, Prices, Flags], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Gauge:
    figure: str
    terms: Terms
    top: tuple[int, ...]  # the outcomes in the ratio's top
    bottom: tuple[int, ...]  # those that its bottom counts
    value: Callable[[float], float]  # the figure, from the ratio
    matters: float  # the least rise of the ratio that is worth an alert
    wobble: float  # the least that one day's ratio is taken to vary by, however much traffic it has
    # The z-scores that fire. They share out the false alarms: see benchmarks/drift.py.
    limit: float
    segment_limit: float

    @property
    def outcomes(self) -> tuple[int, ...]:
        return tuple({*self.top, *self.bottom})

    @property
    def needs_flags(self) -> bool:
        return TP in self.outcomes or FP in self.outcomes


def _counted(outlook: Outlook, _prices: Prices, _chosen: Flags) -> tuple[Floats, Floats]:
    return outlook.sums[WEIGHT], outlook.sums[WEIGHT]


def _misranked(outlook: Outlook, _prices: Prices, chosen: Flags) -> tuple[Floats, Floats]:
    """Frauds were ranked among all transactions, so the pairs of two frauds are taken out again."""
    share, sums = outlook.fraud_share(chosen), outlook.sums
    among_legit = np.zeros_like(sums[WEIGHT])
    among_legit[FRAUD] = (sums[MISRANKED, FRAUD] - sums[WEIGHT, FRAUD] * share / 2) / (1 - share)
    return among_legit, sums[MISRANKED2] / (1 - share) ** 2


def _cost(outlook: Outlook, prices: Prices, _chosen: Flags) -> tuple[Floats, Floats]:
    weight, (fixed, rate, mean, square, _) = outlook.sums[WEIGHT], prices
    amount = outlook.sums[AMOUNT] + (weight - outlook.sums[PRICED]) * mean
    return fixed * weight + rate * amount, weight * (fixed**2 + 2 * fixed * rate * mean + rate**2 * square)


def _cost_at_usual_amounts(outlook: Outlook, prices: Prices, _chosen: Flags) -> tuple[Floats, Floats]:
    return prices.each * outlook.sums[WEIGHT], prices.each**2 * outlook.sums[WEIGHT]


def _share(odds: float) -> float:
    return odds / (1 + odds)


_ALL = (TP, FP, FN, TN)
GAUGES = {
    "RecallDrop": Gauge("tpr", _counted, (FN,), (TP,), lambda odds: 1 / (1 + odds), 0.2, 0.05, 3.7, 4.6),
    "FalsePositiveRise": Gauge("fpr", _counted, (FP,), (TN,), _share, 0.25, 0.12, 4.0, 4.8),
    "AucDrop": Gauge(
        "auc", _misranked, (TP, FN), (TP, FN), lambda loss: max(1 - loss, 0), 0.2, 0.07, 4.2, 4.9
    ),
    "MissedFraudRise": Gauge("approved_fraud_rate", _counted, (FN,), (TN,), _share, 0.2, 0.2, 3.8, 4.4),
    "CostRise": Gauge("cost_per_transaction", _cost, _ALL, _ALL, float, 0.2, 0.18, 4.5, 9.0),
}
# Amounts are most of the noise in cost, so a rise that comes from counts shows sooner without them.
COST_BY_COUNTS = Gauge("cost_per_transaction", _cost_at_usual_amounts, _ALL, _ALL, float, 0.2, 0.2, 3.8, 4.5)

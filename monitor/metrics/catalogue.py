"""Every figure, described once, for the terminal, Prometheus, dashboards and pages."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from typing import Literal

from monitor.metrics.figures import Estimate
from monitor.wording import percent, quantity

Unit = Literal["index", "share", "count", "money", "score"]


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    description: str
    unit: Unit  # a share reads as a percentage, an index as a bare number, a score on the model's scale
    has_interval: bool = False
    main: bool = False  # cheap and central, so given for each segment too
    needs_labels: bool = True

    def format(self, value: float) -> str:
        """
        >>> CATALOGUE["tpr"].format(0.8012), CATALOGUE["auc"].format(0.93141)
        ('80%', '0.931')
        """
        if self.unit == "share":
            return percent(value)
        if self.unit == "score":
            return score_text(value)
        if self.unit == "index":
            return f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:.{_places_below_one(value, 3)}f}"
        return quantity(value)

    def format_interval(self, estimate: Estimate) -> str:
        """Empty where there is none."""
        if estimate.low is None or estimate.high is None:
            return ""
        return f"{self.format(estimate.low)} to {self.format(estimate.high)}"


def score_text(score: float) -> str:
    """A threshold, in enough digits to tell it from 0 and 1, and rounded down so that it flags as much.

    >>> score_text(0.42), score_text(412.0), score_text(0.04518279), score_text(0.99999971234)
    ('0.42', '412', '0.0451827', '0.9999997123')
    """
    digits = 15 if abs(score) >= 1e5 else min(max(6, _places_below_one(score, 0) + 3), 16)
    written = f"{score:.{max(digits, 15)}g}"  # without the noise of binary fractions
    return f"{float(Context(digits, ROUND_FLOOR).create_decimal(written)):.{digits}g}"


def _places_below_one(value: float, least: int) -> int:
    """Decimal places at which a value just under 1 does not read as 1."""
    return max(least, math.ceil(-math.log10(1 - value))) if 0 < value < 1 else least


_FIGURES = (
    Figure(
        "auc",
        "AUC",
        "The chance that a fraud outscores a legitimate transaction; a tie counts half.",
        "index",
        has_interval=True,
        main=True,
    ),
    Figure(
        "partial_auc",
        "Partial AUC",
        "The area under the ROC curve up to the set false positive rate, scaled so that chance is 0.5.",
        "index",
    ),
    Figure(
        "average_precision",
        "Average precision",
        "Precision averaged over every level of recall; chance is the fraud rate.",
        "index",
    ),
    Figure("true_positives", "Frauds caught", "Frauds that were flagged.", "count", main=True),
    Figure(
        "false_positives",
        "False alarms",
        "Legitimate transactions that were flagged.",
        "count",
        main=True,
    ),
    Figure("false_negatives", "Frauds missed", "Frauds that were not flagged.", "count", main=True),
    Figure(
        "true_negatives",
        "Legitimate passed",
        "Legitimate transactions that were not flagged.",
        "count",
        main=True,
    ),
    Figure(
        "tpr",
        "Recall (TPR)",
        "The share of frauds that were flagged.",
        "share",
        has_interval=True,
        main=True,
    ),
    Figure(
        "fpr",
        "False positive rate",
        "The share of legitimate transactions that were flagged.",
        "share",
        has_interval=True,
        main=True,
    ),
    Figure(
        "precision",
        "Precision",
        "The share of flagged transactions that were fraud.",
        "share",
        has_interval=True,
        main=True,
    ),
    Figure(
        "youden_j",
        "Youden's J",
        "Recall less the false positive rate; chance is 0.",
        "index",
        has_interval=True,
    ),
    Figure(
        "fraud_rate",
        "Fraud rate",
        "The share of transactions that were fraud.",
        "share",
        has_interval=True,
        main=True,
    ),
    Figure(
        "flag_rate",
        "Flag rate",
        "The share of transactions that scored at or above the threshold.",
        "share",
        has_interval=True,
        main=True,
        needs_labels=False,
    ),
    Figure(
        "block_rate",
        "Block rate",
        "The share of payments that were really declined.",
        "share",
        has_interval=True,
        needs_labels=False,
    ),
    Figure(
        "approved_fraud_rate",
        "Approved fraud rate",
        "The share of fraud among transactions that were neither flagged nor blocked.",
        "share",
        has_interval=True,
        main=True,
    ),
    Figure(
        "amount_recall",
        "Fraud amount caught",
        "The share of the fraud amount that was flagged.",
        "share",
        has_interval=True,
    ),
    Figure(
        "tpr_at_fpr",
        "Recall at the set FPR",
        "The best recall of any threshold within the set false positive rate.",
        "share",
        has_interval=True,
    ),
    Figure(
        "cost",
        "Cost",
        "The total cost of all outcomes at the deployed threshold.",
        "money",
        has_interval=True,
        main=True,
    ),
    Figure(
        "cost_per_transaction",
        "Cost per transaction",
        "The expected cost of one transaction at the deployed threshold.",
        "money",
        has_interval=True,
        main=True,
    ),
    Figure("optimal_threshold", "Cheapest threshold", "The threshold at which cost is least.", "score"),
    Figure("optimal_cost", "Least cost", "The total cost at the cheapest threshold.", "money"),
    Figure(
        "youden_threshold",
        "Youden threshold",
        "The threshold at which recall most exceeds the false positive rate.",
        "score",
    ),
    Figure(
        "brier",
        "Brier score",
        "The mean squared gap between the score and the outcome.",
        "index",
    ),
    Figure(
        "calibration_error",
        "Calibration error",
        "The mean gap between score and fraud rate, over ten equal bands of score.",
        "index",
    ),
    Figure(
        "score_psi",
        "Score shift (PSI)",
        "How far the scores have moved from the baseline: under 0.1 is little, over 0.25 is much.",
        "index",
        needs_labels=False,
    ),
)

CATALOGUE = {figure.key: figure for figure in _FIGURES}

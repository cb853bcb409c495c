"""From a tally to its figures, each with a value or with the reason that it has none."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.metrics import cost, ranking, reasons, scores
from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.curve import FN, FP, TN, TP, Curve
from monitor.metrics.figures import Estimate, Figures, Reason
from monitor.metrics.intervals import Count, clipped, difference, limits, share
from monitor.metrics.reasons import Undefined
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import bounded, extremes, unknown_cells, with_stand_ins

ALL_KEYS = tuple(CATALOGUE)
MAIN_KEYS = tuple(key for key, figure in CATALOGUE.items() if figure.main)
# The figures that depend on which transactions were flagged.
THRESHOLD_KEYS = (
    *("true_positives", "false_positives", "false_negatives", "true_negatives"),
    *("tpr", "fpr", "precision", "youden_j", "flag_rate", "approved_fraud_rate", "amount_recall"),
    *("cost", "cost_per_transaction"),
)
# A further threshold triggers some other action than a decline, which the costs do not describe.
NAMED_THRESHOLD_KEYS = tuple(key for key in THRESHOLD_KEYS if not key.startswith(("cost", "approved")))
# The figures that binned cells only approximate: see `needs_exact`.
CURVE_KEYS = (
    *("auc", "partial_auc", "average_precision", "tpr_at_fpr"),
    *("optimal_threshold", "optimal_cost", "youden_threshold"),
)
_ALWAYS_KNOWABLE = {"flag_rate", "block_rate", "approved_fraud_rate", "score_psi"}


def measure(
    tally: Tally, rules: Rules, keys: Iterable[str] | None = None, baseline: Tally | None = None
) -> Figures:
    """Every figure, or only `keys`. `baseline` is for `score_psi`."""
    keys = ALL_KEYS if keys is None else tuple(keys)
    if not tally.rows.any():
        return Figures(withheld=dict.fromkeys(keys, reasons.NO_TRANSACTIONS))
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is withheld
        known = _Reading(with_stand_ins(tally), rules, baseline)
        results = {key: known.result(key) for key in keys}
        results |= _bounded_by_unknown_rows(known, results)
    return Figures(
        {key: result for key, result in results.items() if isinstance(result, Estimate)},
        {key: result for key, result in results.items() if isinstance(result, Reason)},
    )


def measure_at(
    tally: Tally, rules: Rules, threshold: float, keys: Iterable[str] = NAMED_THRESHOLD_KEYS
) -> Figures:
    """The figures had `threshold` been in force. Exact where the tally's cells break at it."""
    return measure(replace(tally, flagged=tally.score >= threshold), rules, keys)


def _bounded_by_unknown_rows(
    known: "_Reading", results: dict[str, Estimate | Reason]
) -> dict[str, Estimate | Reason]:
    curve = known.curve
    unknown = unknown_cells(curve.tally)
    keys = [key for key in results if key not in _ALWAYS_KNOWABLE]
    if not keys or not unknown.any():
        return {}
    tallies = extremes(curve, unknown, ranking=any(key in CURVE_KEYS for key in keys))
    readings = [_Reading(tally, known.rules, None) for tally in tallies]
    rows = float(curve.tally.weight[unknown].sum())
    return {
        key: bounded(key, results[key], [reading.result(key) for reading in readings], rows, curve.frauds)
        for key in keys
    }


class _Reading:
    """One tally's figures, with the work that they share done once."""

    def __init__(self, tally: Tally, rules: Rules, baseline: Tally | None) -> None:
        self.tally, self.rules, self.baseline = tally, rules, baseline
        self.curve = Curve(tally, rules.silence_is_legit)

    def result(self, key: str) -> Estimate | Reason:
        if key not in _ALWAYS_KNOWABLE and self.curve.frauds + self.curve.legits <= 0:
            return reasons.NO_LABELS
        try:
            estimate = _FIGURES[key](self)
        except Undefined as undefined:
            return undefined.reason
        return estimate if math.isfinite(estimate.value + sum(limits(estimate))) else reasons.TOO_LARGE

    def rate(self, part: int, rest: int, if_none: Reason) -> Estimate:
        return _share(self.curve.counts[part], self.curve.counts[rest], if_none)

    def tpr(self) -> Estimate:
        return self.rate(TP, FN, reasons.NO_FRAUDS)

    def fpr(self) -> Estimate:
        return self.rate(FP, TN, reasons.NO_LEGITIMATE)

    def fraud_rate(self) -> Estimate:
        counts = self.curve.counts
        return share(counts[TP].plus(counts[FN]), counts[FP].plus(counts[TN]))

    def row_share(self, part: Flags, rest: Flags, if_none: Reason = reasons.NO_TRANSACTIONS) -> Estimate:
        rows = self.tally.rows
        return _share(Count.of(float((rows * part).sum())), Count.of(float((rows * rest).sum())), if_none)

    def approved_fraud_rate(self) -> Estimate:
        tally = self.tally
        approved = self.curve.known & ~(tally.flagged | tally.blocked)
        return self.row_share(approved & tally.fraud, approved & ~tally.fraud, reasons.NONE_APPROVED)

    @cached_property
    def total_cost(self) -> Estimate:
        return cost.cost(self.curve, cost.usable_costs(self.curve, self.rules.costs))

    def cost_per_transaction(self) -> Estimate:
        weight = self.curve.frauds + self.curve.legits
        return Estimate(*(total / weight for total in (self.total_cost.value, *limits(self.total_cost))))

    @cached_property
    def costs_by_cut(self) -> Floats:
        return cost.costs_by_cut(self.curve, cost.usable_costs(self.curve, self.rules.costs))

    def optimal_threshold(self) -> Estimate:
        if not np.isfinite(self.costs_by_cut).all():
            raise Undefined(reasons.TOO_LARGE)
        cut = cost.cheapest_cut(self.costs_by_cut)
        if cut == 0:
            raise Undefined(reasons.FLAG_NOTHING)
        return Estimate(self.curve.threshold(cut))

    def probabilities(self) -> Curve:
        if not self.rules.probabilities:
            raise Undefined(reasons.NOT_PROBABILITIES)
        return self.curve

    def score_psi(self) -> Estimate:
        if self.baseline is None:
            raise Undefined(reasons.NO_BASELINE)
        return Estimate(scores.score_psi(self.tally, self.baseline))


def _share(part: Count, rest: Count, if_none: Reason) -> Estimate:
    if part.weight + rest.weight <= 0:
        raise Undefined(if_none)
    return share(part, rest)


_FIGURES: dict[str, Callable[[_Reading], Estimate]] = {
    "auc": lambda it: ranking.auc(it.curve),
    "partial_auc": lambda it: ranking.partial_auc(it.curve, it.rules.max_fpr),
    "average_precision": lambda it: ranking.average_precision(it.curve),
    "true_positives": lambda it: Estimate(it.curve.counts[TP].weight),
    "false_positives": lambda it: Estimate(it.curve.counts[FP].weight),
    "false_negatives": lambda it: Estimate(it.curve.counts[FN].weight),
    "true_negatives": lambda it: Estimate(it.curve.counts[TN].weight),
    "tpr": _Reading.tpr,
    "fpr": _Reading.fpr,
    "precision": lambda it: it.rate(TP, FP, reasons.NONE_FLAGGED),
    "youden_j": lambda it: clipped(difference(it.tpr(), it.fpr()), -1.0, 1.0),
    "fraud_rate": _Reading.fraud_rate,
    "flag_rate": lambda it: it.row_share(it.tally.flagged, ~it.tally.flagged),
    "block_rate": lambda it: it.row_share(it.tally.blocked, ~it.tally.blocked),
    "approved_fraud_rate": _Reading.approved_fraud_rate,
    "amount_recall": lambda it: cost.amount_recall(it.curve),
    "tpr_at_fpr": lambda it: ranking.tpr_at_fpr(it.curve, it.rules.max_fpr),
    "cost": lambda it: it.total_cost,
    "cost_per_transaction": _Reading.cost_per_transaction,
    "optimal_threshold": _Reading.optimal_threshold,
    "optimal_cost": lambda it: Estimate(float(it.costs_by_cut.min())),
    "youden_threshold": lambda it: Estimate(it.curve.threshold(ranking.youden_cut(it.curve))),
    "brier": lambda it: scores.brier(it.probabilities()),
    "calibration_error": lambda it: scores.calibration_error(it.probabilities()),
    "score_psi": _Reading.score_psi,
}

"""What `evaluate` says of one model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.evaluation.rows import Rival, Rows
from monitor.metrics import reasons
from monitor.metrics.catalogue import CATALOGUE, score_text
from monitor.metrics.comparison import Comparison, compare
from monitor.metrics.curve import Curve
from monitor.metrics.figures import Figures, Reason
from monitor.metrics.measure import THRESHOLD_KEYS, measure, measure_at
from monitor.metrics.ranking import delong, plain_interval
from monitor.metrics.rows import row_weights
from monitor.metrics.rules import Rules
from monitor.metrics.summary import cautions, plain_sentence
from monitor.metrics.tally import Tally
from monitor.windows.blocking import BLINDED_KEYS, UNDECLARED_BLOCKING, blocks_undeclared

NO_THRESHOLD = Reason("no_threshold", "no threshold was given")
SUGGESTED = "suggested"  # among the named thresholds


@dataclass(frozen=True)
class Evaluation:
    model: str
    rows: Rows
    tally: Tally
    rules: Rules
    threshold: float | None  # None where there is none, or the rows have different ones
    figures: Figures
    thresholds: Mapping[str, tuple[float, Figures]]
    summary: str
    warnings: list[str]
    comparison: Comparison | None
    compared: tuple[str, ...]  # the names of its first and second model

    @property
    def transactions(self) -> int:
        return int(self.tally.rows.sum())

    def as_json(self) -> dict[str, Any]:
        result = {
            "model": self.model,
            "summary": self.summary,
            "warnings": self.warnings,
            "transactions": self.transactions,
            "threshold": self.threshold,
            **self.figures.as_json(),
            "thresholds": {
                name: {"threshold": threshold, **figures.as_json()}
                for name, (threshold, figures) in self.thresholds.items()
            },
        }
        if textbook := self.delong():
            result["delong"] = textbook
        if self.comparison:
            result["comparison"] = {
                "models": self.compared,
                **self.comparison._asdict(),
                "difference": self.comparison.difference._asdict(),
            }
        return result

    def delong(self) -> dict[str, float | None] | None:
        """The textbook variance and interval of the AUC, to hold against other tools."""
        curve = Curve(self.tally, self.rules.silence_is_legit)
        if "auc" not in self.figures.metrics or min(curve.frauds, curve.legits) < 2:
            return None
        area, variance = delong(curve)
        _, low, high = plain_interval(area, variance)
        return {"variance": variance, "low": low, "high": high}


def evaluate_rows(
    model: str, rows: Rows, rules: Rules, named: Mapping[str, float], rival: Rival | None = None
) -> Evaluation:
    """`named` has the further thresholds. Whether the scores are probabilities is read from the scores."""
    threshold = rows.threshold if isinstance(rows.threshold, float) else None
    tally = rows.tally((*named.values(), *([] if threshold is None else [threshold])))
    least, most = float(rows.score.min()), float(rows.score.max())
    rules = replace(rules, probabilities=least >= 0 and most <= 1)

    figures = measure(tally, rules)
    thresholds = {name: (value, measure_at(tally, rules, value)) for name, value in named.items()}
    if blocks_undeclared(tally, rules.silence_is_legit):
        figures = _without(figures, BLINDED_KEYS, UNDECLARED_BLOCKING)
        thresholds = {
            name: (value, _without(at_value, BLINDED_KEYS, UNDECLARED_BLOCKING))
            for name, (value, at_value) in thresholds.items()
        }

    warnings, told, told_at = [], figures, threshold
    if rows.threshold is None:
        told = figures = _without(figures, frozenset(THRESHOLD_KEYS), NO_THRESHOLD)
        if suggestion := _suggestion(figures):
            told_at, merit = suggestion
            at_best = measure_at(tally, rules, told_at, THRESHOLD_KEYS)
            thresholds[SUGGESTED] = told_at, at_best
            told = Figures(figures.metrics | at_best.metrics)
            warnings.append(
                f"No threshold was given, so this is at {score_text(told_at)}, {merit} on this file. "
                "Give the one that you use with --threshold."
            )
    elif threshold is not None and least < most and not least < threshold <= most:
        warnings.append(
            f"The threshold {score_text(threshold)} flags {'nothing' if threshold > most else 'everything'}: "
            f"the scores run from {score_text(least)} to {score_text(most)}. Check that it is on their scale."
        )
    comparison = _compared(rows, rival.score, rules) if rival and "auc" in figures.metrics else None
    summary = plain_sentence(told, told_at) + "."
    return Evaluation(
        model,
        rows,
        tally,
        rules,
        threshold,
        figures,
        thresholds,
        summary,
        warnings + cautions(told),
        comparison,
        rival.names if rival else (),
    )


def verdict(comparison: Comparison, first: str, second: str) -> str:
    """The paired test in a sentence, for models of these names."""
    auc = CATALOGUE["auc"]
    lead, z, p_value = comparison.difference, comparison.z, comparison.p_value
    if lead.value and (p_value is None or p_value < 0.05):
        finding = "{} ranks better than {}".format(*((first, second) if lead.value > 0 else (second, first)))
    else:
        finding = f"Neither {first} nor {second} is shown to rank better"
    test = "" if z is None else f"; paired DeLong test Z {z:.2f}, p {max(p_value or 0, 1e-300):.2g}"
    return (
        f"{finding}. {first} has AUC {auc.format(comparison.first_auc)} and {second} "
        f"{auc.format(comparison.second_auc)}, a difference of {auc.format(lead.value)} "
        f"({auc.format_interval(lead)}){test}."
    )


def _without(figures: Figures, keys: frozenset[str], reason: Reason) -> Figures:
    """Withholds `keys`. A missing setting stays the reason, as it would be anyway."""
    gone = {key: reason for key in (*figures.metrics, *figures.withheld) if key in keys}
    lasting = {
        key: why for key, why in figures.withheld.items() if key not in gone or why == reasons.NO_COSTS
    }
    return Figures({key: value for key, value in figures.metrics.items() if key not in gone}, gone | lasting)


def _suggestion(figures: Figures) -> tuple[float, str] | None:
    for key, merit in (
        ("optimal_threshold", "the cheapest"),
        ("youden_threshold", "where recall most exceeds the false positive rate"),
    ):
        if key in figures.metrics:
            return figures.metrics[key].value, merit
    return None


def _compared(rows: Rows, rival: Floats, rules: Rules) -> Comparison | None:
    blocked = np.zeros_like(rows.fraud) if rows.blocked is None else rows.blocked
    used = (rows.fraud | rows.legit | (rules.silence_is_legit & ~blocked)) & ~np.isnan(rival)
    weight = None if rows.propensity is None else row_weights(blocked, rows.propensity)[used]
    return compare(rows.score[used], rival[used], rows.fraud[used], weight)

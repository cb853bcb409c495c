"""Figures in plain words."""

from monitor.metrics.catalogue import CATALOGUE, score_text
from monitor.metrics.figures import Figures
from monitor.metrics.intervals import limits
from monitor.wording import percent

_LOW_FPR = 0.05


def plain_sentence(figures: Figures, threshold: float | None, subject: str = "it") -> str:
    """ "AUC 0.93; at 0.42 it catches 80% of fraud and flags 0.5% of honest customers", with no full stop.

    It leaves out what is withheld. `threshold` is None where transactions had different ones.
    """
    metrics = figures.metrics
    if "auc" in metrics:
        area = metrics["auc"].value
        ranking = f"AUC {area:.2f}" if 0.01 <= area < 0.99 else f"AUC {CATALOGUE['auc'].format(area)}"
    else:
        ranking = "AUC is not known"
    deeds = [
        phrase.format(percent(metrics[key].value))
        for key, phrase in (("tpr", "catches {} of fraud"), ("fpr", "flags {} of honest customers"))
        if key in metrics
    ]
    if "fpr" not in metrics and "flag_rate" in metrics:
        deeds.append(f"flags {percent(metrics['flag_rate'].value)} of transactions")
    if not deeds:
        return ranking
    place = "the thresholds in force" if threshold is None else score_text(threshold)
    return f"{ranking}; at {place} {subject} {' and '.join(deeds)}"


def cautions(figures: Figures) -> list[str]:
    """What a reader of the headline figures could easily miss, as whole sentences."""
    metrics, found = figures.metrics, []
    if "auc" in metrics:
        area, (low, high) = metrics["auc"].value, limits(metrics["auc"])
        if high < 0.5 or area < 0.3:
            found.append(
                "The scores look inverted: frauds score lower than legitimate transactions. Higher must mean "
                f"more suspect; the other way round, AUC would be {CATALOGUE['auc'].format(1 - area)}. "
                "Check which class the score is for, and that the label marks fraud."
            )
        elif low <= 0.5:
            found.append("These transactions do not show that the scores rank any better than chance.")
    if {"precision", "fpr", "fraud_rate"} <= metrics.keys() and metrics["precision"].value < 0.5:
        false, fpr = percent(1 - metrics["precision"].value), metrics["fpr"].value
        found.append(
            f"Most flags are false alarms: {false} of them. A false positive rate of {percent(fpr)} sounds "
            f"small, but only {percent(metrics['fraud_rate'].value)} of transactions are fraud."
            if fpr <= _LOW_FPR
            else f"Most flags are false alarms: {false} of them."
        )
    return found

"""The parts of a review below the verdict: candidates, the last change, calibration and segments."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from monitor.arrays import Flags
from monitor.ledger.cells import OTHER, Grouping, Span, of_model, split
from monitor.metrics.curve import Curve, ratio
from monitor.metrics.figures import Estimate, Figures
from monitor.metrics.intervals import Count, limits, share
from monitor.metrics.measure import measure, measure_at
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import unknown_cells, with_stand_ins
from monitor.review.ladder import Deployed, Effect, Ladder
from monitor.review.study import Evidence
from monitor.times import DAY, HOUR, WEEK
from monitor.windows.models.lineage import Change
from monitor.windows.weeks import summarised

_FLAG_MULTIPLES = (0.5, 0.7, 0.85, 1.2, 1.5, 2, 3)
_LEAST_APART = 0.04  # in the logarithm of their flags
_BANDS = 10
_LEAST_BAND_ROWS = 10
_CLEARLY_FEWER = 0.03  # points of recall; among many segments some always fall a little short by chance
_CLEARLY_MORE = 1.5  # times the false positive rate, or the missed fraud
_SEGMENT_KEYS = ("tpr", "fpr", "false_negatives", "approved_fraud_rate", "flag_rate", "cost")


@dataclass(frozen=True)
class Candidate:
    threshold: float
    tpr: float | None
    fpr: float | None
    within_limits: bool
    change: Effect  # in a week

    def as_json(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "change"}
        return {**own, "weekly_change": vars(self.change)}


def candidates(ladder: Ladder, wanted: list[float], weekly: float, allowed: Flags) -> list[Candidate]:
    """A few of the ladder's thresholds, highest first: those wanted, and a spread around today's flags."""
    flags = np.log1p(ladder.over(ladder.tally.rows))
    today = np.log1p(ladder.tally.rows @ ladder.today)
    steps = {ladder.thresholds.index(threshold) for threshold in wanted}
    for multiple in _FLAG_MULTIPLES:
        step = int(np.argmin(np.abs(flags - today - np.log(multiple))))
        if all(abs(flags[step] - flags[taken]) > _LEAST_APART for taken in steps):
            steps.add(step)
    effects, offered = ladder.effects(weekly), []
    for step in sorted(steps, reverse=True):
        threshold = ladder.thresholds[step]
        rates = measure_at(ladder.tally, ladder.rules, threshold, ("tpr", "fpr")).metrics
        tpr, fpr = (rates[key].value if key in rates else None for key in ("tpr", "fpr"))
        offered.append(Candidate(threshold, tpr, fpr, bool(allowed[step]), effects[step]))
    return offered


@dataclass(frozen=True)
class ChangeEffect:
    """A week at the new threshold, against the same transactions at the old one."""

    change: Change
    span: Span
    effect: Effect
    mature: bool  # otherwise only the flags are known


def change_effect(evidence: Evidence, change: Change) -> ChangeEffect | None:
    basis, now = evidence.basis, evidence.basis.span.known_by
    span = Span(max(change.time - 1, basis.first), basis.last, now)
    mature = span.end - span.start >= min(DAY, basis.length)
    if not mature:
        span = Span(max(change.time - 1, now - WEEK), now, now)
    old, new = float(change.old), float(change.new)
    cells = evidence.cells(Grouping((old, new)), span)
    if not len(cells):
        return None
    ladder = Ladder(evidence.tally(cells), evidence.rules, Deployed(old), (new,))
    [effect] = ladder.effects(WEEK / max(span.end - span.start, HOUR))
    return ChangeEffect(change, span, effect if mature else Effect(effect.flags), mature)


class Band(NamedTuple):
    score: float  # its mean
    transactions: int
    fraud_rate: Estimate


def score_bands(tally: Tally, rules: Rules) -> list[Band]:
    """Equal bands of score, but for those with too few rows or too many unknown outcomes."""
    tally = with_stand_ins(tally)
    known = Curve(tally, rules.silence_is_legit).known
    means = ratio(tally.score_sum, tally.rows)
    low, high = (0.0, 1.0) if rules.probabilities else (means.min(), means.max())
    band = np.clip((means - low) / ((high - low) or 1) * _BANDS + 1e-12, 0, _BANDS - 1).astype(np.intp)
    bands = []
    for number in range(_BANDS):
        inside = band == number
        rows, weight = tally.rows @ (inside & known), tally.weight @ (inside & known)
        if (
            rows >= _LEAST_BAND_ROWS
            and tally.rows @ (inside & unknown_cells(tally)) <= 0.02 * rows
            and weight
        ):
            unit = float(tally.weight2 @ (inside & known) / weight)
            frauds, legits = (
                Count(float(tally.weight @ cells), float(tally.weight2 @ cells), unit)
                for cells in (inside & tally.fraud, inside & known & ~tally.fraud)
            )
            mean = float(tally.score_sum @ (inside & known) / rows)
            bands.append(Band(mean, int(tally.rows @ inside), share(frauds, legits)))
    return bands


@dataclass(frozen=True)
class Segment:
    name: str
    value: str
    transactions: int
    figures: Figures
    faults: list[str]  # where it is clearly worse than all traffic
    effects: list[Effect]  # of each candidate threshold, a week


def worst_segments(evidence: Evidence, whole: Figures, candidates: tuple[float, ...]) -> list[Segment]:
    """Every named value of every segment, worst first."""
    reader, found = evidence.reader, []
    for name in reader.config.segments:
        sizes = summarised(reader, evidence.basis.span, Grouping(None, (evidence.model,), name))
        sizes = of_model(sizes, evidence.model).group_by("value").aggregate([("rows", "sum")])
        sizes = sizes.filter(pc.not_equal(sizes["value"], OTHER))
        largest = sizes.sort_by([("rows_sum", "descending"), ("value", "ascending")])["value"]
        values = tuple(largest[: reader.config.limits.segment_values].to_pylist())
        cells = evidence.cells(Grouping(candidates, segment=name, values=values))
        for (value,), part in split(cells, ["value"]).items():
            ladder = evidence.ladder(part, candidates)
            figures = measure(evidence.deployed.applied(ladder.tally), evidence.rules, _SEGMENT_KEYS)
            effects = ladder.effects(evidence.basis.weekly)
            rows = int(ladder.tally.rows.sum())
            found.append(Segment(name, value, rows, figures, _faults(figures, whole), effects))
    return sorted(found, key=lambda segment: (not segment.faults, -_excess_missed(segment, whole)))


def _faults(figures: Figures, whole: Figures) -> list[str]:
    def against(key: str) -> tuple[float, float, float] | None:
        both = key in figures.metrics and key in whole.metrics
        return (*limits(figures.metrics[key]), whole.metrics[key].value) if both else None

    faults = []
    if recall := against("tpr"):
        faults += ["catches less fraud"] * (recall[1] < recall[2] - _CLEARLY_FEWER)
    elif missed := against("approved_fraud_rate"):
        faults += ["lets more fraud through"] * (missed[0] > _CLEARLY_MORE * missed[2])
    if alarms := against("fpr"):
        faults += ["more false alarms"] * (alarms[0] > _CLEARLY_MORE * alarms[2])
    return faults


def _excess_missed(segment: Segment, whole: Figures) -> float:
    """The frauds that it missed, beyond what it would have missed had it done as well as all traffic."""
    own = segment.figures.metrics
    if "false_negatives" not in own or not (missed := own["false_negatives"].value):
        return -np.inf
    if "tpr" in own and "tpr" in whole.metrics and own["tpr"].value < 1:
        return missed * (1 - (1 - whole.metrics["tpr"].value) / (1 - own["tpr"].value))
    rates = [figures.get("approved_fraud_rate") for figures in (whole.metrics, own)]
    return missed * (1 - rates[0].value / rates[1].value) if rates[0] and rates[1] and rates[1].value else 0.0

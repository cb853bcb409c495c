"""The numbers behind the plots, as the page's script reads them. No user's text goes into a plot."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.metrics.catalogue import score_text
from monitor.metrics.cost import deployed_cost
from monitor.metrics.curve import Curve
from monitor.metrics.figures import Figures
from monitor.metrics.intervals import limits
from monitor.metrics.rules import Costs
from monitor.review.ladder import Ladder
from monitor.review.sections import Band
from monitor.times import WEEK
from monitor.windows.weeks import Week
from monitor.wording import date

_SHOWN = 26 * WEEK


def recent_weeks(weeks: Sequence[Week], model: str) -> list[Week]:
    """Another model's scores are on a scale of their own, so a plot holds the weeks of just one."""
    own = [week for week in weeks if week.model == model]
    return [week for week in own if week.start > own[-1].start - _SHOWN]


def explorer(
    ladder: Ladder, figures: Figures, weekly: float | None = None, advised: float | None = None
) -> dict[str, Any]:
    """For the slider. Counts are totals. Costs and changes are too, unless `weekly` scales them to a week."""
    scale = weekly or 1.0
    cost: list[float | None] | None = None
    total_known = "cost" in figures.metrics
    if isinstance(ladder.costs, Costs):
        at_today = ladder.deployed.applied(ladder.tally)
        base = deployed_cost(Curve(at_today, ladder.rules.silence_is_legit), ladder.costs) * total_known
        totals = (base + ladder.cost_changes[0]) * scale
        cost = [
            total if known else None for total, known in zip(totals.tolist(), ladder.knowable, strict=True)
        ]
    effects = ladder.effects(scale)
    columns = {"fraud": ladder.frauds, "honest": ladder.legits, "unknown": ladder.unknown}
    return {
        "thresholds": ladder.thresholds,
        "labels": [score_text(threshold) for threshold in ladder.thresholds],
        "start": "today",
        "today": ladder.thresholds.index(ladder.deployed.threshold),
        "advised": None if advised is None else ladder.thresholds.index(advised),
        "flagged": {name: np.round(ladder.over(column), 2).tolist() for name, column in columns.items()},
        "total": {name: round(float(column.sum()), 2) for name, column in columns.items()},
        "ranked": "auc" in figures.metrics,
        "period": " a week" if weekly else "",
        "cost": cost,
        "costIsTotal": total_known,
        "moreFlags": [effect.flags for effect in effects],
        "moreCaught": [effect.frauds_caught for effect in effects],
        "moreCost": [effect.cost for effect in effects],
    }


def drift(weeks: Sequence[Week]) -> dict[str, Any]:
    optimal = [week.figures.metrics.get("optimal_threshold") for week in weeks]
    return {
        "weeks": [date(week.start) for week in weeks],
        "firstYoung": next((date(week.start) for week in weeks if not week.mature), None),
        "deployed": [week.deployed_threshold for week in weeks],
        "optimal": [each and each.value for each in optimal],
        "low": [each and limits(each)[0] for each in optimal],
        "high": [each and limits(each)[1] for each in optimal],
        "gap": [week.gap_cost and week.gap_cost.value for week in weeks],
    }


def calibration(bands: Sequence[Band], probabilities: bool) -> dict[str, Any]:
    return {
        "scores": [band.score for band in bands],
        "rates": [band.fraud_rate for band in bands],
        "probabilities": probabilities,
    }

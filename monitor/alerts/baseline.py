"""The stretch of traffic that the present is held to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple

from monitor.config.alerts import Alerts as Settings
from monitor.config.alerts import PinnedDates
from monitor.ledger.cells import OTHER, ROWS, Grouping, Span, as_tally
from monitor.ledger.queries.cohorts import ALL_TRAFFIC, Scope
from monitor.ledger.reader import Reader
from monitor.metrics.figures import Figures
from monitor.metrics.tally import Tally
from monitor.times import DAY, DUSK, HOUR, WEEK, iso, rounded_up
from monitor.windows.models.lineage import Lineage


@dataclass(frozen=True)
class BaselineFigures:
    """What a model is held to, with labels as known at `maturity`, at the threshold now in force."""

    model: str
    of_model: str  # itself, or the one that it replaced
    start: int
    end: int
    figures: Figures

    def as_json(self) -> dict[str, Any]:
        dates = {"start": iso(self.start), "end": iso(self.end)}
        return {"model": self.model, "of_model": self.of_model, **dates, **self.figures.as_json()}


def pinned_span(settings: Settings) -> tuple[int, int] | None:
    return settings.baseline.span if isinstance(settings.baseline, PinnedDates) else None


def baseline_span(settings: Settings, first: int) -> tuple[int, int]:
    """From midnight to midnight, for traffic that began at `first`. Pinned dates before that do not apply."""
    if isinstance(settings.baseline, PinnedDates):
        start, end = settings.baseline.span
        if first < end:
            return max(start, first // DAY * DAY), end
        length = end - start
    else:
        length = rounded_up(settings.baseline, DAY)
    return first // DAY * DAY, first // DAY * DAY + length


class Source(NamedTuple):
    """Where an outcome baseline comes from."""

    model: str
    start: int
    end: int
    latest_end: int  # it reaches further, up to this, for each day that a label gap spoils


def outcome_source(settings: Settings, lineage: Lineage, model: str, restarts: Mapping[str, int]) -> Source:
    """The oldest model in the line that ran for long enough, or the one that ran on the pinned dates.

    `restarts` gives the models that have a baseline of their own, and from when.
    """
    pinned_start, pinned_end = pinned_span(settings) or (DUSK, DUSK)
    sources = []
    for name in lineage.line(model):
        start, end = baseline_span(settings, restarts.get(name, lineage.models[name].first))
        ended = next((it.time for it in lineage.changes if it.old == name != model), DUSK) // DAY * DAY
        if ended - start >= min(end - start, WEEK):
            on_pins = end == pinned_end
            sources.append(Source(name, start, min(end, ended), min(end, ended) if on_pins else ended))
            if name in restarts or (on_pins and lineage.models[name].first <= pinned_start + DAY):
                break
    return sources[-1]


def whole_days_from(time: int) -> int:
    """The first midnight of a day that lies after `time`, but for an hour at most."""
    return rounded_up(time - HOUR, DAY)


def scopes_of(ledger: Reader, model: str, span: Span) -> tuple[Scope, ...]:
    """All traffic, and then the model's largest values of each segment."""
    scopes = [ALL_TRAFFIC]
    for segment in ledger.config.segments:
        cells = ledger.history(
            span, Grouping(cells=None, models=(model,), segment=segment, by_outcome=False, measures=ROWS)
        )
        sizes = cells.group_by(["model", "value"]).aggregate([("rows", "sum")]).to_pylist()
        ranked = sorted((-it["rows_sum"], it["value"]) for it in sizes if it["model"] == model)
        values = [value for _, value in ranked if value != OTHER]
        scopes += [(segment, value) for value in values[: ledger.config.limits.segment_values]]
    return tuple(scopes)


def tally_of(ledger: Reader, model: str, span: Span) -> Tally:
    cells = ledger.history(span, Grouping(models=(model,), at_maturity=True))
    return as_tally(cells.filter(cells["model"].to_numpy() == model))


def flagged_at(tally: Tally, threshold: float) -> Tally:
    """Had this threshold been in force. The cell that holds it goes by its mean score, for tied scores."""
    holds = tally.score == tally.score[tally.score <= threshold].max(initial=-inf)
    reaches = tally.score_sum[holds].sum() >= (threshold - 5e-7) * tally.rows[holds].sum()
    return replace(tally, flagged=(tally.score >= threshold) | (holds & reaches))

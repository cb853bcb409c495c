"""The week-by-week history, Monday to Sunday in UTC. It rests on summaries that outlive retention."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from monitor.ledger.cells import Grouping, Span, as_tally, split, summed
from monitor.ledger.notes import Version
from monitor.ledger.queries.tally import Mark
from monitor.ledger.reader import Reader
from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.curve import Curve
from monitor.metrics.figures import Estimate, Figures, Reason
from monitor.metrics.gap import hindsight
from monitor.metrics.measure import MAIN_KEYS, measure
from monitor.metrics.reasons import NOT_MATURE
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import with_stand_ins
from monitor.times import DAWN, DAY, HOUR, WEEK, iso
from monitor.windows.blocking import BLINDED_KEYS, UNDECLARED_BLOCKING, blocks_undeclared
from monitor.windows.feeds.coverage import Coverage, Feeds, gap_reason
from monitor.wording import date

KEYS = (*MAIN_KEYS, "optimal_threshold", "optimal_cost")
_FIRST_MONDAY = 4 * DAY
_LABELS_TOO_LATE = Reason("expired", "its transactions were past `retention` before the first label came")


def monday(instant: int) -> int:
    """The midnight at which the instant's week begins."""
    return (instant - _FIRST_MONDAY) // WEEK * WEEK + _FIRST_MONDAY


@dataclass(frozen=True)
class Week:
    model: str
    start: int  # Monday's midnight; like a window, it holds `start < time <= end`
    transactions: int
    deployed_threshold: float  # the one that most of its transactions had
    mature: bool  # until then, the figures that need labels are withheld
    partial: bool  # the model's traffic covers only part of the week
    figures: Figures  # KEYS; `optimal_threshold` has an interval
    gap_cost: Estimate | None  # `cost` less `optimal_cost`, in hindsight; None where those are withheld

    @property
    def end(self) -> int:
        return self.start + WEEK

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "start": iso(self.start),
            "end": iso(self.end),
            "transactions": self.transactions,
            "deployed_threshold": self.deployed_threshold,
            "mature": self.mature,
            "partial": self.partial,
            **self.figures.as_json(),
            **({"gap_cost": self.gap_cost._asdict()} if self.gap_cost else {}),
        }


class Weeks:
    """Works out again only the weeks whose rows are still kept, since no event can change the others."""

    def __init__(self, ledger: Reader) -> None:
        self._ledger, self._feeds = ledger, Feeds(ledger)
        self._weeks: list[Week] = []
        self._asked: tuple[int, Version | None] | None = None
        self._settled = DAWN  # the weeks that began before this are final

    def daily(self, now: int) -> list[Week]:
        """As of the last midnight, so that following a live stream costs one reading a day."""
        return self._through(now // DAY * DAY, None)

    def latest(self, now: int) -> list[Week]:
        """As of `now` itself. Oldest first."""
        return self._through(now, self._ledger.version)

    def _through(self, now: int, version: Version | None) -> list[Week]:
        if (now, version) != self._asked:
            self._asked = now, version
            self._weeks = [week for week in self._weeks if week.start < self._settled]
            hours: dict[int, list[dict[str, Any]]] = defaultdict(list)
            for hour in self._ledger.deployments(self._settled, now + HOUR - 1).to_pylist():
                hours[monday(hour["period"] - 1)].append(hour)
            coverage = self._feeds.coverage(now)
            for start in sorted(hours):
                self._weeks += self._week(start, now, hours[start], coverage)
            final = min(self._ledger.notes.expired_through, now - self._ledger.config.labels.maturity)
            self._settled = max(monday(final), DAWN)
        return self._weeks

    def _week(self, start: int, now: int, hours: list[dict[str, Any]], coverage: Coverage) -> list[Week]:
        config, rules = self._ledger.config, self._ledger.config.rules
        thresholds: dict[str, Counter[float]] = defaultdict(Counter)
        for hour in hours:
            thresholds[hour["model"]][hour["threshold"]] += hour["rows"]
        models = sorted(thresholds, key=lambda model: (-thresholds[model].total(), model))
        grouping = Grouping(models=tuple(models[: config.limits.models]))
        span = Span(start, min(start + WEEK, now), now)
        weeks = []
        for (model,), cells in split(summarised(self._ledger, span, grouping), ["model"]).items():
            if model not in thresholds:
                continue
            times = [hour["first"] for hour in hours if hour["model"] == model]
            mature = max(times) + config.labels.maturity <= now
            partial = min(times) > start + DAY or max(times) <= start + WEEK - DAY or now < start + WEEK
            tally = as_tally(cells)
            ready = date(start + WEEK + config.labels.maturity)
            doubt = None if mature else Reason(NOT_MATURE, f"labels are still arriving, until {ready}")
            if min(times) <= self._ledger.notes.expired_unlabelled_through:
                doubt = _LABELS_TOO_LATE
            if gap := coverage.hiding(Span(min(times) - 1, min(max(times) + HOUR, span.end), now)):
                doubt = gap_reason(gap)
            figures, gap_cost = _measured(tally, rules, doubt)
            threshold = thresholds[model].most_common(1)[0][0]
            weeks.append(
                Week(model, start, int(tally.rows.sum()), threshold, mature, partial, figures, gap_cost)
            )
        return weeks


def summarised(ledger: Reader, span: Span, grouping: Grouping) -> pa.Table:
    """As `tally`, for a span that starts at a midnight, reading rows only for what whole days do not hold."""
    midnight = span.known_by // DAY * DAY
    days = Span(span.start, min(span.end // DAY * DAY, midnight), midnight)
    cells = ledger.history(days, grouping)
    if days == span or span.end <= ledger.notes.expired_through:
        return cells
    since = ledger.tally(span, grouping, Mark(days, ledger.version))
    return summed([cells, since.select(cells.column_names)])


def _measured(tally: Tally, rules: Rules, doubt: Reason | None) -> tuple[Figures, Estimate | None]:
    doubted = [key for key in KEYS if doubt and CATALOGUE[key].needs_labels]
    if not doubt and blocks_undeclared(tally, rules.silence_is_legit):
        doubt, doubted = UNDECLARED_BLOCKING, [key for key in KEYS if key in BLINDED_KEYS]
    figures = measure(tally, rules, [key for key in KEYS if key not in doubted])
    if doubt:
        figures.withheld |= dict.fromkeys(doubted, doubt)
    if rules.costs is None or not {"optimal_threshold", "cost"} <= figures.metrics.keys():
        return figures, None
    curve = Curve(with_stand_ins(tally), rules.silence_is_legit)
    figures.metrics["optimal_threshold"], gap_cost = hindsight(curve, rules.costs)
    return figures, gap_cost

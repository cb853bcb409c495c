"""What the past teaches: how labels arrive, what scores mean, and how fraud clumps.

It is learned at fixed times, from what was known then, and never from rows that could have expired. So it is
a function of the events alone, and is worked out about once a day.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats
from monitor.config.settings import Config
from monitor.events.schema import Label
from monitor.ledger.cells import OTHER, ROWS, Grouping, Span, as_tally, split
from monitor.ledger.reader import Reader
from monitor.memo import remembered
from monitor.metrics.figures import Reason
from monitor.times import DAY, HOUR, SECOND, WEEK, rounded_up
from monitor.windows.blocking import blocks_undeclared
from monitor.windows.estimates import clumping
from monitor.windows.estimates.calibration import Calibration
from monitor.windows.estimates.clumping import Clumping
from monitor.windows.estimates.delay import LEAST_FRAUDS, DelayCurve
from monitor.windows.estimates.past import Past
from monitor.windows.estimates.reporting import Reporting, Schedule
from monitor.windows.feeds.coverage import Coverage, gap_reason
from monitor.windows.models.lineage import Lineage
from monitor.wording import duration, moment

NOT_LEARNED = "not_learned"
_POOLED = Reason(NOT_LEARNED, "these are several models, and the scores of each mean something else")

_LEARNED_FROM = 5 * WEEK
_LOOK_BACK = 52 * WEEK  # for those weeks, where a gap has spoiled the latest
_MOST_COHORTS = 2000
_LEAST_PERIODS = 3
_MOSTLY_IN_TIME = 0.8  # of the mature frauds
_OWN_FRAUDS = 200  # with so many, a model stops borrowing


def lesson_period(config: Config) -> int:
    """A day, unless labels mature so fast, or rows are kept so briefly, that a day is too long to wait."""
    maturity = config.labels.maturity
    spare = config.kept_for - maturity
    if maturity >= WEEK and spare >= 4 * DAY:
        return DAY
    return min(max(min(maturity, spare) // 12 // SECOND, 1) * SECOND, 6 * HOUR)


@dataclass(frozen=True)
class DelaySummary:
    """How long one model's caught, or missed, frauds take to be reported."""

    model: str
    flagged: bool
    learned_from: str  # the model itself, or one that it replaced
    frauds: int
    quantiles: dict[float, int]

    def as_json(self) -> dict[str, Any]:
        seconds = {f"{share:g}": age // SECOND for share, age in self.quantiles.items()}
        return {key: value for key, value in vars(self).items() if key != "quantiles"} | {"seconds": seconds}


class Lessons:
    """Each part is learned when it is first asked for."""

    def __init__(self, ledger: Reader, past: Past, coverage: Coverage, lineage: Lineage) -> None:
        self._ledger, self._past, self._coverage, self._lineage = ledger, past, coverage, lineage
        self._config = config = ledger.config
        self.time = coverage.as_of
        self._period = lesson_period(config)
        self._silence_is_legit = config.labels.silence_is_legit
        self._models = tuple(lineage.models)
        self.kept_from = self.time + self._period - config.kept_for
        self._mature_through = (self.time - config.labels.maturity) // self._period * self._period

    def clumping(self, model: str) -> Clumping:
        frauds = {name: len(self._bursts[name]) for name in self._lineage.line(model) if name in self._bursts}
        return self._own_clumping(_teacher(frauds)) if frauds else Clumping()

    @remembered
    def _own_clumping(self, model: str) -> Clumping:
        return Clumping.from_cells(self._bursts[model])

    def wobble(self, model: str, window: int) -> float:
        """How the rate of missed fraud varies between such windows beyond chance, as a relative variance.

        It is given over the clumping, by which intervals are widened afterwards.
        """
        frauds, rows = self._missed_by_period.get(model, np.zeros((2, 0)))
        if len(rows) < _LEAST_PERIODS or frauds.sum() <= 0:
            return 0.0
        expected, clumps = rows * frauds.sum() / rows.sum(), self.clumping(model).passed
        excess = (np.square(frauds - expected).sum() - clumps * frauds.sum()) / np.square(expected).sum()
        return max(float(excess), 0) * (min(self._period / window, 1) + 1 / len(rows)) / clumps

    def delays(self, models: Sequence[str]) -> list[DelaySummary]:
        summaries = []
        for model in models:
            for flagged in (True, False):
                if teacher := self._delay_teacher(model, flagged):
                    delay = self._curves[teacher].of(flagged)
                    quantiles = {share: delay.quantile(share) for share in (0.1, 0.5, 0.9)}
                    summaries.append(DelaySummary(model, flagged, teacher, round(delay.frauds), quantiles))
        return summaries

    @cached_property
    def blockers(self) -> frozenset[str]:
        """The models whose flags have lately declined payments without saying so."""
        spans = self._clean_spans(self._mature_through - WEEK, self.time)
        return frozenset(
            model
            for (model,), cells in self._read(Grouping(), "last week", spans).items()
            if blocks_undeclared(as_tally(cells), self._silence_is_legit)
        )

    @remembered
    def learned_blind(self, model: str) -> bool:
        """Whether such declines spoil what its calibration is learned from."""
        cells = self._mature_cells.get((model,))
        suspected = model in self.blockers
        return bool(cells) and blocks_undeclared(as_tally(cells), self._silence_is_legit, suspected=suspected)

    @remembered
    def reporting(self, model: str, flagged: bool) -> Reporting | Reason:
        if teacher := self._delay_teacher(model, flagged):
            return self._own_reporting(teacher, flagged)
        kind = "caught" if flagged else "missed"
        needs = f"{LEAST_FRAUDS} mature {kind} frauds with timed labels"
        return self._not_learned("the delay curve", needs, self._lineage.line(model))

    def _delay_teacher(self, model: str, flagged: bool) -> str | None:
        delays = {
            name: self._curves[name].of(flagged) for name in self._lineage.line(model) if name in self._curves
        }
        frauds = {name: delay.frauds for name, delay in delays.items() if delay.learned}
        return _teacher(frauds) if frauds else None

    @remembered
    def _own_reporting(self, model: str, flagged: bool) -> Reporting:
        timed = self._timings.get(model)
        return Reporting(self._curves[model].of(flagged), timed and Schedule.from_cells(timed, flagged))

    @remembered
    def calibration(self, model: str, segment: str | None = None, value: str = "") -> Calibration | Reason:
        if model == OTHER:
            return _POOLED
        if segment is None:
            cells = self._mature_cells.get((model,))
            learned = cells and Calibration.learn(as_tally(cells), self._silence_is_legit)
            needs = f"{LEAST_FRAUDS} mature frauds, and as many legitimate transactions, scored by this model"
            return learned or self._not_learned("the calibration", needs, [model])
        whole = self.calibration(model)
        if isinstance(whole, Reason):
            return whole
        if (cells := self._segment_cells(segment).get((model, value))) is None or value == OTHER:
            return Reason(NOT_LEARNED, "there are no mature transactions of just this segment to learn from")
        return whole.fitted(as_tally(cells), self._silence_is_legit)

    def _not_learned(self, what: str, needs: str, models: Sequence[str]) -> Reason:
        text = f"{what} is not learned yet: it needs {needs}"
        known = self._lineage.models
        first = min((known[model].first for model in models if model in known), default=self.time)
        if first >= self._mature_through:
            ready = rounded_up(rounded_up(first, self._period) + self._config.labels.maturity, self._period)
            return Reason(NOT_LEARNED, f"{text}, which will be {moment(ready)} at the earliest")
        start = max(first, self._mature_through - _LEARNED_FROM)
        if gap := self._coverage.hiding(Span(start, self._mature_through)):
            return Reason(NOT_LEARNED, f"{text}, and {gap_reason(gap).text}")
        return Reason(
            NOT_LEARNED, f"{text}, and the last {duration(self._mature_through - start)} hold fewer"
        )

    @cached_property
    def _curves(self) -> dict[str, DelayCurve]:
        maturity = self._config.labels.maturity
        step = max(min(maturity // 720, min(self._config.windows) // 48), maturity // 5000, 1)
        return {
            model: DelayCurve.from_cells(cells, step)
            for model, cells in self._mature_moves(Grouping(None, age=step)).items()
        }

    @cached_property
    def _timings(self) -> dict[str, pa.Table]:
        return self._mature_moves(Grouping(None, period=HOUR, known=HOUR))

    @cached_property
    def _bursts(self) -> dict[str, pa.Table]:
        """Young transactions serve too: a clump is reported all at once."""
        grouping = Grouping(None, self._models, period=clumping.PERIOD, moves_only=True, frauds_only=True)
        cells = self._ledger.tally(Span(self.kept_from, self.time, self.time), grouping)
        return {model: part for (model,), part in split(cells, ["model"]).items()}

    @cached_property
    def _mature_cells(self) -> dict[tuple[str, ...], pa.Table]:
        return self._mature(Grouping())

    @cached_property
    def _missed_by_period(self) -> dict[str, Floats]:
        """The frauds, and the rows, that were neither flagged nor blocked."""
        found = {}
        for (model,), cells in self._mature(Grouping(None, period=self._period, measures=ROWS)).items():
            rows = cells["rows"].to_numpy() * ~(cells["flagged"].to_numpy() | cells["blocked"].to_numpy())
            _, place = np.unique(cells["period"].to_numpy(), return_inverse=True)
            fraud = cells["label"].to_numpy() == Label.FRAUD
            found[model] = np.array([np.bincount(place, rows * fraud), np.bincount(place, rows)], np.float64)
        return found

    @remembered
    def _segment_cells(self, segment: str) -> dict[tuple[str, ...], pa.Table]:
        span, most = Span(self.kept_from, self.time), 4 * self._config.limits.segment_values
        values = tuple(sorted(name for name, _ in self._past.largest(span, segment, most)))
        return self._mature(Grouping("coarse", segment=segment, values=values))

    @cached_property
    def _mature_spans(self) -> list[Span]:
        return self._clean_spans(self._mature_through - _LOOK_BACK, self._mature_through, _LEARNED_FROM)

    def _mature_moves(self, grouping: Grouping) -> dict[str, pa.Table]:
        grouping = replace(
            grouping,
            models=self._models,
            at_maturity=True,
            moves_only=True,
            frauds_only=True,
            measures=("rows", "weight"),
        )
        spans = self._clean_spans(self.kept_from, self._mature_through, _LEARNED_FROM)
        if not spans:
            return {}
        cells = pa.concat_tables(self._ledger.tally(span, grouping) for span in spans)
        # Where allowed payments stand in for the blocked ones, their labels are the ones that are awaited.
        counted = cells.filter(pc.not_equal(cells["weight"], 0))
        return {model: part for (model,), part in split(counted, ["model"]).items()}

    def _mature(self, grouping: Grouping) -> dict[tuple[str, ...], pa.Table]:
        return self._read(grouping, "mature", self._mature_spans)

    def _read(
        self, grouping: Grouping, stretch: str, spans: Sequence[Span]
    ) -> dict[tuple[str, ...], pa.Table]:
        if not spans:
            return {}
        grouping = replace(grouping, models=self._models, at_maturity=self._labelled_in_time)
        return split(
            self._past.cells(stretch, spans, grouping), ["model", "value"] if grouping.segment else ["model"]
        )

    @cached_property
    def _labelled_in_time(self) -> bool:
        """If not, as in an export stamped when it was made, the labels known at maturity understate fraud."""

        def frauds(at_maturity: bool) -> float:
            grouping = Grouping(None, (), at_maturity=at_maturity, measures=ROWS)
            cells = self._past.cells("mature", self._mature_spans, grouping)
            return float(cells["rows"].to_numpy() @ (cells["label"].to_numpy() == Label.FRAUD))

        return not self._mature_spans or frauds(True) >= _MOSTLY_IN_TIME * frauds(False)

    def _clean_spans(self, start: int, end: int, most: int = _LOOK_BACK) -> list[Span]:
        """The stretches whose labels no gap hides; of those, the latest that add up to `most`."""
        first = min((model.first for model in self._lineage.models.values()), default=end)
        if self._period < DAY:  # such lessons are read from the rows
            start = max(start, self.kept_from, end - _MOST_COHORTS * self._period)
        start = max(rounded_up(start, self._period), (first - 1) // self._period * self._period)
        ends = np.arange(start + self._period, end + 1, self._period)
        if not len(ends):
            return []
        ends = ends[self._coverage.clean(ends - self._period, ends, ends + self._config.labels.maturity)]
        ends = ends[-(most // self._period) :]
        runs = np.split(ends, np.flatnonzero(np.diff(ends) > self._period) + 1)
        return [Span(int(run[0]) - self._period, int(run[-1]), self.time) for run in runs if len(run)]


def _teacher(frauds: dict[str, float] | dict[str, int]) -> str:
    """Of a model and those before it, the newest that has seen plenty, or else the one that has seen most."""
    return max(frauds, key=lambda model: min(frauds[model], _OWN_FRAUDS))

"""One model's mature transactions, weighed at every threshold, and the advice that follows."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from monitor.ledger.cells import Grouping, Span, as_tally, of_model
from monitor.ledger.reader import Reader
from monitor.metrics.binning import needs_exact
from monitor.metrics.curve import Curve
from monitor.metrics.figures import Figures
from monitor.metrics.measure import measure
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally
from monitor.review.advice import Advice, Bounds, Parts, advise, bounds_of, stretch_for
from monitor.review.basis import Basis
from monitor.review.grid import threshold_grid
from monitor.review.ladder import Deployed, Ladder
from monitor.times import DAY, WEEK
from monitor.windows.blocking import blocks_undeclared
from monitor.windows.weeks import summarised

_CROWDED = 0.02  # of the frauds in one bin: then the bins are too coarse to place thresholds by
_ALWAYS_EXACT_ROWS = 5_000_000  # beyond this, bins stand in where they cannot move a digit that is shown


@dataclass(frozen=True)
class Evidence:
    """The transactions of one model, as any part of the review reads them."""

    reader: Reader
    model: str
    basis: Basis
    deployed: Deployed
    undeclared_blocking: bool

    @property
    def rules(self) -> Rules:
        return self.reader.config.rules

    def cells(self, grouping: Grouping, span: Span | None = None) -> pa.Table:
        cells = self.reader.tally(span or self.basis.span, replace(grouping, models=(self.model,)))
        return of_model(cells, self.model)

    def tally(self, cells: pa.Table) -> Tally:
        tally = as_tally(cells)
        return replace(tally, blocked=tally.blocked | tally.flagged) if self.undeclared_blocking else tally

    def ladder(self, cells: pa.Table, thresholds: tuple[float, ...]) -> Ladder:
        return Ladder(self.tally(cells), self.rules, self.deployed, thresholds)


@dataclass(frozen=True)
class Study:
    evidence: Evidence
    binned: Tally  # fine bins
    ladder: Ladder
    bounds: Bounds
    advice: Advice

    def figures(self) -> Figures:
        """Every figure, at today's threshold."""
        evidence, rules = self.evidence, self.evidence.rules
        ranked = self.binned
        if ranked.rows.sum() <= _ALWAYS_EXACT_ROWS or needs_exact(ranked, rules):
            ranked = evidence.tally(evidence.cells(Grouping("exact")))
        at_cuts = measure(evidence.deployed.applied(self.ladder.tally), rules, _AT_THRESHOLD)
        ranking = measure(ranked, rules, _RANKING)
        return Figures(ranking.metrics | at_cuts.metrics, ranking.withheld | at_cuts.withheld)


_RANKING = ("auc", "partial_auc", "average_precision", "brier", "calibration_error")
_AT_THRESHOLD = (
    *("true_positives", "false_positives", "false_negatives", "true_negatives"),
    *("tpr", "fpr", "precision", "fraud_rate", "flag_rate", "approved_fraud_rate", "amount_recall", "cost"),
)


def study(reader: Reader, model: str, basis: Basis, deployed: Deployed) -> Study:
    config = reader.config
    fine = of_model(summarised(reader, basis.span, Grouping(models=(model,))), model)
    undeclared = blocks_undeclared(as_tally(fine), config.labels.silence_is_legit)
    evidence = Evidence(reader, model, basis, deployed, undeclared)
    binned = evidence.tally(fine)

    grid = threshold_grid(deployed.applied(binned), [deployed.threshold, *config.scores.thresholds.values()])
    by_bin = Curve(binned).fraud
    if by_bin.max() > _CROWDED * by_bin.sum():
        # Exact cells break only at known frauds, so they add to the bins and cannot replace them.
        grid = threshold_grid(deployed.applied(evidence.tally(evidence.cells(Grouping("exact")))), grid)
    stretch = stretch_for(basis.length)
    cells = evidence.cells(Grouping(grid, period=stretch))
    ladder = evidence.ladder(cells, grid)

    daily_flags, flags_today = _flags_a_day(ladder, basis.length)
    if config.review.max_flags_per_day is not None and (recent := _recent_flags(evidence, grid)):
        daily_flags, flags_today = np.maximum(daily_flags, recent[0]), recent[1]
    bounds = bounds_of(ladder, config.review, daily_flags, flags_today)
    numbers = cells["period"].to_numpy() // stretch
    if len(np.unique(numbers % 2)) == 1:  # batches that all fall on one side take turns instead
        numbers = np.unique(numbers, return_inverse=True)[1]
    parts = Parts(
        halves=[evidence.ladder(cells.filter(numbers % 2 == side), grid) for side in (0, 1)],
        stretches=[evidence.ladder(cells.filter(numbers == number), grid) for number in np.unique(numbers)],
    )
    advice = advise(ladder, parts, bounds, basis.weekly)
    return Study(evidence, binned, ladder, bounds, advice)


def _flags_a_day(ladder: Ladder, length: int) -> tuple[np.ndarray, float]:
    """At each threshold, and today."""
    rows = ladder.tally.rows * (DAY / length)
    return ladder.over(rows), float(rows @ ladder.today)


def _recent_flags(evidence: Evidence, grid: tuple[float, ...]) -> tuple[np.ndarray, float] | None:
    """Flags need no labels, so the limit on them is held to the last seven days too, if all had traffic."""
    end = evidence.basis.span.known_by // DAY * DAY
    cells = evidence.cells(Grouping(grid, period=DAY), Span(end - WEEK, end, end))
    whole = len(np.unique(cells["period"].to_numpy())) == 7 and end - WEEK >= evidence.basis.first
    return _flags_a_day(evidence.ladder(cells, grid), WEEK) if whole else None

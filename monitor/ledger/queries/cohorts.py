"""Each day's outcomes by the age at which they became known: what the detectors compare."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats, Integers
from monitor.events.arrow import filled
from monitor.events.schema import Label
from monitor.ledger.cells import MEASURES, Span
from monitor.ledger.columns import ZERO, Columns, joined
from monitor.ledger.queries.history import History
from monitor.ledger.sums import sums_by, total
from monitor.metrics.curve import FN, FP, TN, TP
from monitor.times import DAY

# Beside the four outcomes: flagged and declined with no label, and whatever else has no outcome.
DECLINED, LEFT_OUT = 4, 5
SUMS = ("weight", "weight2", "priced", "amount", "amount2", "misranked", "misranked2")

Scope = tuple[str, str]  # a segment and its value
ALL_TRAFFIC: Scope = ("", "")

_LEVEL = ("scope", "day", "score")
_OF_LEVEL = ("rows", "score_sum", "own")
_COHORT = ("scope", "day", "age", "currency", "rated", "outcome")


class Reign(NamedTuple):
    """A model's days, from midnight to midnight."""

    model: str
    start: int
    end: int


class Selection(NamedTuple):
    reigns: tuple[Reign, ...]
    scopes: tuple[Scope, ...] = (ALL_TRAFFIC,)  # the first is always all traffic
    threshold: float | None = None  # flags by this, in place of the thresholds that were in force


def daily_scores(history: History, span: Span, selection: Selection) -> pa.Table:
    """The `rows` at each `score`, by `scope` and `day`."""
    levels = _levels(history, span, selection)
    return levels.only((*_LEVEL, "rows")).to_arrow()


def cohorts(history: History, span: Span, selection: Selection, silence_is_legit: bool) -> pa.Table:
    """`scope` and `day` count from 0, and `age` in midnights since the day's end. Late labels are left out.

    Beside them are `outcome`, `currency`, `rated` and the SUMS. A fraud is `misranked` by the share of its
    day's and scope's transactions that outscored it.
    """
    levels = _levels(history, span, selection)
    outscoring = _Outscoring(levels)
    flagged_share = None if selection.threshold is None else _FlaggedAnew(levels, selection.threshold)

    def summed(cells: Columns) -> Columns:
        part = np.ones(1)
        if flagged_share:
            share = flagged_share(cells)
            cells = joined(
                [cells.having(flagged=True, part=share), cells.having(flagged=False, part=1 - share)]
            )
            cells = cells.where(cells["part"] > 0)
            part = cells["part"]
        weight, weight2, priced, amount, amount2_w2 = (
            cells.full(name) / MEASURES[name]
            for name in ("weight", "weight2", "priced", "amount", "amount2_w2")
        )
        above, frauds = np.zeros(cells.rows), np.flatnonzero(cells.full("label") == Label.FRAUD)
        above[frauds] = outscoring(cells.only(_LEVEL).take(frauds))
        amount2 = np.divide(amount2_w2 * weight, weight2, out=np.zeros(cells.rows), where=weight2 != 0)
        sums = (weight, weight2, priced, amount, amount2, weight * above, weight * above * above)
        keys = cells.having(outcome=_outcomes(cells, silence_is_legit)).only(_COHORT)
        return sums_by(keys, {name: part * its for name, its in zip(SUMS, sums, strict=True)})

    names = ("flagged", "currency", "rated", "weight2", "priced", "amount", "amount2_w2")
    found = total(_selected(history, span, selection, names, summed), SUMS)
    if not found.rows:
        return pa.table({name: pa.array([], pa.int64()) for name in (*_COHORT, *SUMS)})
    scope, day, age, outcome = (found.full(name) for name in ("scope", "day", "age", "outcome"))
    return found.take(np.lexsort([outcome, scope, day, day + age])).to_arrow()


def _selected(
    history: History,
    span: Span,
    selection: Selection,
    more: Sequence[str],
    work: Callable[[Columns], Columns],
    *,
    unaged: bool = False,
) -> Iterator[Columns]:
    """What the work makes of the selection's cells, to which it adds `scope`, `day` and `age`."""
    for segment in dict(selection.scopes):
        numbers = {value: number for number, (of, value) in enumerate(selection.scopes) if of == segment}

        def of_part(cells: Columns, numbers: dict[str, int] = numbers) -> Columns:
            scope, times = ZERO, cells["time"]
            if "value" in cells.names:
                scope = cells.by_name(
                    "value", lambda its: pa.array([numbers.get(it, -1) for it in its.to_pylist()])
                )
            reigning = np.zeros(1, bool)
            for model, start, end in selection.reigns:
                reigning = reigning | (cells.is_named("model", model) & (times > start) & (times <= end))
            day, age = (times - span.start) // DAY - 1, np.maximum(cells["age"], 0) // DAY
            return work(
                cells.having(scope=scope, day=day, age=age).where(
                    reigning & (scope >= 0) & ((age == 0) | (not unaged))
                )
            )

        names = ["model", "score", "label", "blocked", "weight", *more]
        yield from history.scanned(
            span, segment or None, names + ["value"] * bool(segment), of_part, at_maturity=True
        )


def _levels(history: History, span: Span, selection: Selection) -> Columns:
    """Each day's transactions as they stood at its end. `own` weighs those whose outcome can be known."""

    def summed(cells: Columns) -> Columns:
        own = cells["weight"] * ~(cells["blocked"] & (cells["label"] == Label.NONE))
        return sums_by(cells.only(_LEVEL), cells.having(own=own).only(_OF_LEVEL).arrays)

    levels = total(_selected(history, span, selection, ("rows", "score_sum"), summed, unaged=True), _OF_LEVEL)
    if not levels.rows:
        return Columns(0, {name: np.empty(0, np.int64) for name in (*_LEVEL, *_OF_LEVEL)}).having(score=[])
    return Columns(levels.rows, {name: levels.full(name) for name in levels.arrays})


def _outcomes(cells: Columns, silence_is_legit: bool) -> Integers:
    flagged, blocked, label = cells["flagged"], cells["blocked"], cells["label"]
    legit = (label == Label.LEGIT) | (~blocked & silence_is_legit)
    unknown = np.where(flagged & blocked, DECLINED, LEFT_OUT)
    no_fraud = np.where(legit, np.where(flagged, FP, TN), unknown)
    return np.where(label == Label.FRAUD, np.where(flagged, TP, FN), no_fraud)


class _Outscoring:
    """For a cell, the share of its day and scope that scored higher; ties count half."""

    def __init__(self, levels: Columns) -> None:
        self._scores = pa.array(np.unique(pc.unique(pa.array(levels["score"]))))
        self._days = int(levels["day"].max(initial=0)) + 1
        keys = self._key(levels)
        order = np.argsort(keys)
        self._keys, own = keys[order], levels["own"][order] / MEASURES["weight"]
        cohorts = np.split(own, np.flatnonzero(np.diff(self._keys // max(len(self._scores), 1))) + 1)
        shares = [(its.sum() - its.cumsum() + its / 2) / max(its.sum(), 1e-9) for its in cohorts]
        self._shares = np.concatenate([*shares, [0]])

    def __call__(self, cells: Columns) -> Floats:
        return self._shares[np.searchsorted(self._keys, self._key(cells))]

    def _key(self, cells: Columns) -> Integers:
        rank = filled(pc.index_in(pa.array(cells["score"]), self._scores), 0)
        return np.asarray((cells["scope"] * self._days + cells["day"]) * len(self._scores) + rank)


class _FlaggedAnew:
    """For a cell, the share of it at or over another threshold.

    A segment's cells are coarse, so the one that holds the threshold is split as all traffic is there.
    """

    def __init__(self, levels: Columns, threshold: float) -> None:
        everywhere = levels["scope"] == 0
        scores, place = np.unique(levels["score"][everywhere], return_inverse=True)
        rows, sums = (np.bincount(place, levels[name][everywhere]) for name in ("rows", "score_sum"))
        holds_it = scores == scores[scores <= threshold].max(initial=-np.inf)
        over = (scores >= threshold) | (holds_it & (sums / MEASURES["score_sum"] > (threshold - 5e-7) * rows))
        coarse = levels["score"][~everywhere]
        self._threshold, self._edge = threshold, scores[over].min(initial=np.inf)
        self._low = coarse[coarse <= threshold].max(initial=-np.inf)
        inside = (scores >= self._low) & (scores < coarse[coarse > threshold].min(initial=np.inf))
        self._split = rows[inside & over].sum() / max(rows[inside].sum(), 1)

    def __call__(self, cells: Columns) -> Floats:
        score = cells["score"]
        coarse = np.where(score == self._low, self._split, score > self._threshold)
        return np.where(cells["scope"] == 0, score >= self._edge, coarse)

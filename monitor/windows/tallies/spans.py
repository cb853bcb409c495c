"""The tallies that the views are made from, each read again only as far as it has changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from monitor.ledger.cells import OTHER, ROWS, Grouping, Span, as_tally, split
from monitor.ledger.notes import Version
from monitor.ledger.reader import Reader
from monitor.metrics.binning import needs_exact
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import with_stand_ins
from monitor.windows.estimates.reporting import Ages
from monitor.windows.tallies.capped import CappedTally

Group = tuple[str, ...]  # a model, or a model and a segment value
_Result = TypeVar("_Result")


@dataclass
class Part:
    """One group's transactions in a span. It stays the same object for as long as they do not change."""

    cells: pa.Table
    tally: Tally
    exact: Tally | None = None  # cells fit for the ranking figures, once those have been asked for
    _remembered: dict[str, tuple[tuple[object, ...], Any]] = field(default_factory=dict)

    def recall(self, name: str, grounds: tuple[object, ...], work_out: Callable[[], _Result]) -> _Result:
        """Works it out only if its other grounds have changed. A tally among them goes by identity."""
        held = self._remembered.get(name)
        if held is None or not all(map(_same, held[0], grounds)):
            held = self._remembered[name] = grounds, work_out()
        result: _Result = held[1]
        return result


def _same(first: object, second: object) -> bool:
    return first is second or (not isinstance(first, Tally) and first == second)


class SpanTallies:
    def __init__(self, ledger: Reader, segment: str | None) -> None:
        self._ledger, self._segment = ledger, segment
        self._columns = ["model", "value"] if segment else ["model"]
        self._capped = CappedTally(ledger, Grouping(segment=segment))
        self._asked: tuple[Span, Version] | None = None
        self._cells: pa.Table | None = None
        self._parts: dict[Group, Part] = {}

    def over(self, span: Span) -> dict[Group, Part]:
        if self._asked != (asked := (span, self._ledger.version)):
            self._asked, cells = asked, self._capped.over(span)
            if cells is not self._cells:
                self._cells, old = cells, self._parts
                self._parts = {
                    group: old[group]
                    if group in old and old[group].cells.equals(part)
                    else Part(part, as_tally(part))
                    for group, part in split(cells, self._columns).items()
                }
        return self._parts

    def make_exact(self, rules: Rules, only: Group | None = None) -> None:
        """Fills in `exact` for the span last asked for, from the rows where bins are too coarse."""
        assert self._asked is not None
        coarse = []
        for group, part in self._parts.items():
            if part.exact is None and only in (None, group):
                if needs_exact(with_stand_ins(part.tally), rules, auc_only=bool(self._segment)):
                    coarse.append(group)
                else:
                    part.exact = part.tally
        if coarse:
            names = [tuple(sorted(set(column) - {OTHER})) for column in zip(*self._parts, strict=True)]
            grouping = Grouping("exact", names[0], self._segment, names[1] if self._segment else None)
            cells = self._ledger.tally_of(self._asked[0], grouping, coarse)
            for group, exact in split(cells, self._columns).items():
                self._parts[group].exact = as_tally(exact)


class AgeTallies:
    """How old the recent transactions are. One tally, as long as the longest window, serves them all."""

    def __init__(self, ledger: Reader, segment: str | None) -> None:
        windows = ledger.config.windows
        self._ledger, self._longest = ledger, max(windows)
        self._step = max(min(windows) // 24, self._longest // 1000, 1)
        self._columns = ["model", "value"] if segment else ["model"]
        self._running = CappedTally(
            ledger, Grouping(None, segment=segment, period=self._step, by_outcome=False, measures=ROWS)
        )
        self._asked: tuple[int, Version] | None = None
        self._periods: dict[Group, np.ndarray] = {}

    def ages(self, now: int, window: int, group: Group, flagged: bool) -> Ages:
        """A group too small to be named here is taken to be spread evenly."""
        if self._asked != (asked := (now, self._ledger.version)):
            # Labels do not move a transaction in time, so none is read.
            self._asked, cells = (
                asked,
                self._running.over(Span(now - self._longest, now, now - self._longest)),
            )
            cells = cells.sort_by("period").select([*self._columns, "period", "flagged", "rows"])
            self._periods = {
                name: np.array(
                    [part[column].to_numpy() for column in ("period", "flagged", "rows")], np.int64
                )
                for name, part in split(cells, self._columns).items()
            }
        ends, sides, rows = self._periods.get(group, np.empty((3, 0), np.int64))
        inside = (sides == flagged) & (ends > now - window)
        ends, place = np.unique(ends[inside], return_inverse=True)
        if not len(ends):
            edges = np.linspace(0, window, 25)
            return Ages(edges[:-1], edges[1:], np.ones(24))
        youngest = np.maximum(now - ends, 0).astype(np.float64)
        tallied, oldest = (np.minimum(now - ends + self._step, limit) for limit in (self._longest, window))
        counts = np.bincount(place, rows[inside]) * (oldest - youngest) / (tallied - youngest)
        return Ages(youngest, oldest.astype(np.float64), counts)

"""A tally that follows a moving span: it adds what enters and subtracts what leaves."""

from typing import Self

import pyarrow as pa

from monitor.ledger.cells import Grouping, Span, summed
from monitor.ledger.queries.tally import Mark
from monitor.ledger.reader import Reader


class RunningTally:
    """Work follows the change since the last call, and the result never depends on what was asked before."""

    def __init__(self, ledger: Reader, grouping: Grouping) -> None:
        self._ledger = ledger
        self._grouping = grouping
        self._mark: Mark | None = None
        self._cells = pa.table({})

    def over(self, span: Span) -> pa.Table:
        """The span's cells. It is the same object as last time if nothing in them has changed."""
        mark = Mark(span, self._ledger.version)
        if self._mark is None or not self._worth_following(self._mark.span, span):
            self._cells = self._ledger.tally(span, self._grouping)
        elif mark != self._mark and len(change := self._ledger.tally(span, self._grouping, self._mark)):
            self._cells = summed([self._cells, change.select(self._cells.column_names)])
        self._mark = mark
        return self._cells

    def regrouped(self, grouping: Grouping) -> Self:
        """Carries on from the last span, under a grouping that would have given it the same cells."""
        self._grouping = grouping
        return self

    def _worth_following(self, old: Span, new: Span) -> bool:
        moved = abs(new.start - old.start) + abs(new.end - old.end)
        return (
            moved < self._ledger.span_to_read(new, self._grouping)
            and old.start >= self._ledger.notes.expired_through
        )

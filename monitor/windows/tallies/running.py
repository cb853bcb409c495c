"""A tally that follows a moving span: it adds what enters and subtracts what leaves."""

import pyarrow as pa

from monitor.ledger.cells import Grouping, Span, no_cells, summed
from monitor.ledger.queries.tally import Mark
from monitor.ledger.reader import Reader


class RunningTally:
    """Work follows the change since the last call, and the result never depends on what was asked before."""

    def __init__(self, ledger: Reader, grouping: Grouping) -> None:
        self._ledger = ledger
        self.grouping = grouping  # may be replaced by one that would have given the same cells
        self._mark: Mark | None = None
        self.cells = no_cells(grouping)  # of the last span

    def over(self, span: Span) -> pa.Table:
        """The span's cells. It is the same object as last time if nothing in them has changed."""
        mark = Mark(span, self._ledger.version)
        if self._mark is None or not self._worth_following(self._mark.span, span):
            self.cells = self._ledger.tally(span, self.grouping)
        elif mark != self._mark and len(change := self._ledger.tally(span, self.grouping, self._mark)):
            self.cells = summed([self.cells, change.select(self.cells.column_names)])
        self._mark = mark
        return self.cells

    def _worth_following(self, old: Span, new: Span) -> bool:
        moved = abs(new.start - old.start) + abs(new.end - old.end)
        return (
            moved < self._ledger.span_to_read(new, self.grouping)
            and old.start >= self._ledger.notes.expired_through
        )

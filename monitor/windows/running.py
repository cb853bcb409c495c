"""A tally that follows a moving span: it adds what enters and subtracts what leaves."""

from collections import defaultdict
from collections.abc import Iterable

import pyarrow as pa

from monitor.ledger.cells import Grouping, Span, summed
from monitor.ledger.reader import Reader
from monitor.ledger.tally_query import Mark


class RunningTally:
    """Work follows the change since the last call, and the result never depends on what was asked before."""

    def __init__(self, ledger: Reader, grouping: Grouping) -> None:
        self._ledger = ledger
        self.grouping = grouping
        self._mark: Mark | None = None
        self._cells = pa.table({})

    def over(self, span: Span) -> pa.Table:
        """The span's cells. It is the same object as last time if nothing in them has changed."""
        mark = Mark(span, self._ledger.notes.cycle)
        if self._mark is None or not self._worth_following(self._mark.span, span):
            self._cells = self._ledger.tally(span, self.grouping)
        elif mark != self._mark and len(change := self._ledger.tally(span, self.grouping, self._mark)):
            self._cells = summed([self._cells, change.select(self._cells.column_names)])
        self._mark = mark
        return self._cells

    @staticmethod
    def move_together(moves: Iterable[tuple["RunningTally", Span]]) -> None:
        """Does the work of `over` ahead, with one query for all the tallies that are alike."""
        alike = defaultdict(list)
        for tally, span in moves:
            if (mark := tally._mark) is None or mark == Mark(span, tally._ledger.notes.cycle):
                continue
            if tally._worth_following(mark.span, span) and mark.span.known_by <= span.known_by:
                grounds = tally._ledger, tally.grouping, mark.cycle, mark.span.known_by, span.known_by
                alike[grounds].append((tally, mark.span, span))
        for (ledger, grouping, cycle, *_), group in alike.items():
            changes = ledger.shifted([(old, new) for _, old, new in group], grouping, cycle)
            for (tally, _, span), change in zip(group, changes, strict=True):
                if len(change):
                    tally._cells = summed([tally._cells, change.select(tally._cells.column_names)])
                tally._mark = Mark(span, ledger.notes.cycle)

    def _worth_following(self, old: Span, new: Span) -> bool:
        moved = abs(new.start - old.start) + abs(new.end - old.end)
        return moved < new.end - new.start and old.start >= self._ledger.notes.expired_through

"""Where lessons read their cells."""

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa

from monitor.ledger.cells import Grouping, Span
from monitor.ledger.queries.largest import Ranking
from monitor.ledger.reader import Reader
from monitor.times import DAY
from monitor.windows.tallies.running import RunningTally

_MOST_TALLIES = 32


class Past:
    """Daily lessons read the summaries. More frequent ones need the rows, so each follows the one before."""

    def __init__(self, ledger: Reader, period: int) -> None:
        self._ledger, self._daily = ledger, period == DAY
        self._running = lru_cache(_MOST_TALLIES)(lambda grouping, *place: RunningTally(ledger, grouping))

    def cells(self, stretch: str, spans: Sequence[Span], grouping: Grouping) -> pa.Table:
        """`stretch` names the spans, which move on a little from one lesson to the next."""
        return pa.concat_tables(
            self._ledger.history(span, grouping)
            if self._daily
            else self._running(grouping, stretch, number).over(span)
            for number, span in enumerate(spans)
        )

    def largest(self, span: Span, segment: str, most: int) -> Ranking:
        return self._ledger.largest(span, segment, most, from_history=self._daily)

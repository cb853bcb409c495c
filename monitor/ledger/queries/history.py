"""The stored daily summaries, which outlive the rows.

A reading is the stored summary plus a summary of the rows since, so it is always whole.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from hashlib import sha256
from itertools import chain

import pyarrow as pa

from monitor.config.settings import Config
from monitor.ledger.cells import MEASURES, OTHER, Grouping, Span
from monitor.ledger.columns import Columns
from monitor.ledger.notes import Notes
from monitor.ledger.queries.keys import Keys
from monitor.ledger.queries.scans import Scan, scanned
from monitor.ledger.queries.summaries import summaries
from monitor.ledger.queries.tally import as_table
from monitor.ledger.storage.table import Filter, Table
from monitor.ledger.storage.tables import Tables
from monitor.ledger.sums import sums_by, total
from monitor.times import DAWN, DAY, DUSK

_OUTCOME = ("flagged", "blocked", "label", "currency", "rated")


class History:
    def __init__(self, tables: Tables, config: Config, notes: Notes) -> None:
        self._tables, self._config, self._notes = tables, config, notes
        scores = config.scores
        settings = json.dumps(
            [scores.range, scores.threshold, scores.thresholds, config.figures.currency_rates]
        )
        if settings != notes.summarised_under:
            notes.summarised_under = settings
            notes.like_rows_after = max((slab.latest for slab in self._table(None).slabs), default=DAWN)

    def extend(self) -> None:
        """Stores the summaries of all that is not summarised yet."""
        for segment, cells in self._fresh(Span(DAWN, DUSK), (None, *self._config.segments)):
            self._table(segment).append(cells)
            if segment is None and cells.is_named("model", OTHER).any():
                self._notes.like_rows_after = max(self._notes.like_rows_after, int(cells["time"].max()))

    def standing_in(self, span: Span, grouping: Grouping) -> Span | None:
        """The whole days nearest to the span, if their stored summaries can spare a tally of their rows."""
        if grouping != Grouping(models=grouping.models):
            return None
        notes, known_by = self._notes, span.known_by // DAY * DAY
        start, end = ((edge + DAY // 2) // DAY * DAY for edge in (span.start, span.end))
        start = max(start, notes.expired_through, notes.like_rows_after)
        end = min(end, known_by, notes.summarised_day * DAY)
        return Span(start, end, known_by) if start < end and span.end - span.start > DAY else None

    def as_tallied(self, days: Span, grouping: Grouping) -> Iterator[Columns]:
        """Their stored cells, numbered as those of rows are."""
        keys, own = Keys(self._config, grouping), ("model", "flagged", "blocked", "label", "currency")

        def regrouped(cells: Columns) -> Columns:
            return sums_by(
                keys.numbered(cells.only(own), cells, lambda: cells["bin"]), cells.only(MEASURES).arrays
            )

        stored = Scan(self._table(None), Filter(days.start, days.end, known_by=days.known_by))
        return scanned([stored], (*own, "score", "bin", *MEASURES), regrouped)

    def read(self, span: Span, grouping: Grouping) -> pa.Table:
        keys = Keys(self._config, grouping)
        own = ["model", *_OUTCOME] if grouping.by_outcome else ["model", "flagged"]
        own += ["value"] if grouping.segment else []

        def regrouped(cells: Columns) -> Columns:
            return sums_by(keys.numbered(cells.only(own), cells, None), cells.only(grouping.measures).arrays)

        names = [*own, "score", *grouping.measures]
        parts = self.scanned(span, grouping.segment, names, regrouped, at_maturity=grouping.at_maturity)
        return as_table(total(parts, grouping.measures), grouping, keys)

    def scanned(
        self,
        span: Span,
        segment: str | None,
        names: Collection[str],
        work: Callable[[Columns], Columns],
        *,
        at_maturity: bool,
    ) -> Iterator[Columns]:
        """What the work makes of the span's cells, part by part."""

        def of_part(cells: Columns) -> Columns:
            return work(cells.where(~cells["late"]) if at_maturity else cells)

        def within(cells: Columns) -> Columns:
            cells = cells.having(age=cells["known"] - cells["time"])
            return cells.where(cells["known"] <= span.known_by)

        stored = Scan(self._table(segment), Filter(span.start, span.end, known_by=span.known_by))
        days = Span(span.start // DAY * DAY, span.end // DAY * DAY, span.known_by)
        fresh = (of_part(within(cells)) for _, cells in self._fresh(days, [segment]))
        return chain(scanned([stored], {*names, "time", "late"}, of_part), fresh)

    def _table(self, segment: str | None) -> Table:
        # A segment's name may be anything, and this goes into the names of files.
        return self._tables[f"days_{sha256(segment.encode()).hexdigest()[:16]}" if segment else "days"]

    def _fresh(self, span: Span, segments: Sequence[str | None]) -> Iterator[tuple[str | None, Columns]]:
        return summaries(self._tables, self._config, span, self._notes.summarised, segments)

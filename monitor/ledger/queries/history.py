"""Daily summaries, which outlive the rows. Their `time` is the end of a day, and their measures are scaled.

A reading is the stored summary plus a summary of the rows since, so it is always whole.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from hashlib import sha256
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.settings import Config
from monitor.events.schema import segment_column
from monitor.ledger.cells import MEASURES, OTHER, Grouping, Span
from monitor.ledger.columns import Columns
from monitor.ledger.notes import Notes
from monitor.ledger.queries.keys import Keys
from monitor.ledger.queries.scans import Piece, Scan, scanned
from monitor.ledger.queries.shares import Shares, columns_for, with_values
from monitor.ledger.queries.tally import as_table
from monitor.ledger.storage.table import Filter, Table
from monitor.ledger.storage.tables import Tables
from monitor.ledger.sums import Sums, groups, sums_by, total
from monitor.times import DAWN, DAY, DUSK

_NAMES_A_DAY = 300  # models, or values of one segment; more than there are countries
_MOST_CELLS = 250_000  # that are held before they are written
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
        """Summaries of the rows that are not summarised yet."""
        config = self._config
        fine, coarse = Grouping("fine", period=DAY, known=DAY), Grouping("coarse", period=DAY, known=DAY)
        keys = [Keys(config, coarse if segment else fine) for segment in segments]
        sums, columns = [Sums(MEASURES) for _ in segments], [segment_column(it) for it in segments if it]

        def summaries(rows: Columns) -> list[Columns]:
            shares = Shares(config, rows.having(late=rows["age"] > config.labels.maturity))
            # One pass by all the segments at once leaves far fewer cells than there are rows.
            joint = shares.cells(coarse, keys[-1], ["late", *columns]) if columns else rows
            return [
                sums_by(with_values(joint, it).without(*columns, *MEASURES), joint.only(MEASURES).arrays)
                if it
                else shares.cells(fine, keys[0], ["late"])
                for it in segments
            ]

        def finished(number: int) -> Iterator[tuple[str | None, Columns]]:
            cells, sums[number] = sums[number].total(), Sums(MEASURES)
            if cells.rows:
                cells = self._capped(keys[number].meant(cells))
                rated = bool(config.figures.currency_rates)
                yield segments[number], cells.having(time=cells["period"], rated=rated).without("period")

        names = {*columns_for(fine), *columns}
        for parts in scanned(
            Piece(1, span, after=self._notes.summarised).scans(self._tables), names, summaries
        ):
            for number, part in enumerate(parts):
                sums[number].add(part)
                if sums[number].merged > _MOST_CELLS:
                    yield from finished(number)
        for number in range(len(segments)):
            yield from finished(number)

    def _capped(self, cells: Columns) -> Columns:
        """Keeps each day's largest names, or a segment of ids would make summaries as large as the rows."""
        named = cells
        if "value" in cells.names:
            named = _largest_kept(named, ["model", "value"], _NAMES_A_DAY * self._config.limits.models)
        named = _largest_kept(named, ["model"], _NAMES_A_DAY)
        return cells if named is cells else sums_by(named.without(*MEASURES), named.only(MEASURES).arrays)


def _largest_kept(cells: Columns, columns: list[str], most: int) -> Columns:
    """Beyond each day's `most` combinations of the columns, the last of them becomes OTHER."""
    if np.prod([len(cells.names[column]) for column in columns]) <= most:
        return cells
    group, examples = groups(cells.only(["period", *columns]).arrays.values(), cells.rows)
    named = cells.take(examples)
    alphabetical = [
        np.broadcast_to(named.by_name(column, pc.rank), named.rows) for column in reversed(columns)
    ]
    order = np.lexsort([*alphabetical, -np.bincount(group, np.abs(cells.full("rows"))), named.full("period")])
    days, kept = named.full("period")[order], np.empty(named.rows, bool)
    kept[order] = np.arange(named.rows) - np.searchsorted(days, days) < most
    names = pa.concat_arrays([cells.names[columns[-1]], pa.array([OTHER])])
    return cells.having_text(columns[-1], np.where(kept[group], cells[columns[-1]], len(names) - 1), names)

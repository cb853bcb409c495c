"""From rows to daily summaries: fine cells for all traffic, and coarse ones for each segment.

A cell's `time` is the end of its day, `known` the midnight by which it counted, and its measures are scaled.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.settings import Config
from monitor.events.schema import segment_column
from monitor.ledger.cells import MEASURES, OTHER, Grouping, Span
from monitor.ledger.columns import Columns
from monitor.ledger.notes import Version
from monitor.ledger.queries.keys import Keys
from monitor.ledger.queries.scans import Piece, scanned
from monitor.ledger.queries.shares import Shares, columns_for, with_values
from monitor.ledger.storage.tables import Tables
from monitor.ledger.sums import Sums, groups, sums_by
from monitor.times import DAY

_NAMES_A_DAY = 300  # models, or values of one segment; more than there are countries
_MOST_CELLS = 250_000  # that are held before they are handed on
_FINE, _COARSE = Grouping("fine", period=DAY, known=DAY), Grouping("coarse", period=DAY, known=DAY)


def summaries(
    tables: Tables, config: Config, span: Span, after: Version, segments: Sequence[str | None]
) -> Iterator[tuple[str | None, Columns]]:
    """Of what was stored after the version, in parts. None stands for all traffic."""
    fine, coarse = Keys(config, _FINE), Keys(config, _COARSE)
    sums, columns = {it: Sums(MEASURES) for it in segments}, [segment_column(it) for it in segments if it]

    def of_rows(rows: Columns) -> Iterator[tuple[str | None, Columns]]:
        shares = Shares(config, rows.having(late=rows["age"] > config.labels.maturity))
        if None in segments:
            yield None, shares.cells(_FINE, fine, ["late"])
        if columns:
            # One pass by all the segments at once leaves far fewer cells than there are rows.
            joint = shares.cells(_COARSE, coarse, ["late", *columns])
            for segment in filter(None, segments):
                keys = with_values(joint, segment).without(*columns, *MEASURES)
                yield segment, sums_by(keys, joint.only(MEASURES).arrays)

    def finished(segment: str | None) -> Iterator[tuple[str | None, Columns]]:
        cells, sums[segment] = sums[segment].total(), Sums(MEASURES)
        if cells.rows:
            cells = _capped((coarse if segment else fine).meant(cells), config.limits.models)
            rated = bool(config.figures.currency_rates)
            yield segment, cells.having(time=cells["period"], rated=rated).without("period")

    scans, names = Piece(1, span, after).scans(tables), {*columns_for(_FINE), *columns}
    for segment, part in chain.from_iterable(scanned(scans, names, lambda rows: list(of_rows(rows)))):
        sums[segment].add(part)
        if sums[segment].merged > _MOST_CELLS:
            yield from finished(segment)
    for segment in segments:
        yield from finished(segment)


def _capped(cells: Columns, models: int) -> Columns:
    """Keeps each day's largest names, or a segment of ids would make summaries as large as the rows."""
    named = cells
    if "value" in cells.names:
        named = _largest_kept(named, ["model", "value"], _NAMES_A_DAY * models)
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

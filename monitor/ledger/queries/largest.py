"""The models, or the values of a segment, that have the most rows."""

from collections.abc import Iterable

import numpy as np

from monitor.events.schema import segment_column
from monitor.ledger.cells import OTHER, ROWS, Span
from monitor.ledger.columns import Columns
from monitor.ledger.queries.history import History
from monitor.ledger.queries.scans import Piece, scanned
from monitor.ledger.queries.shares import with_values
from monitor.ledger.storage.tables import Tables
from monitor.ledger.sums import Sums, sums_by

_MOST_COUNTED = 250_000  # names at a time; beyond that the rarest are forgotten, so that memory stays bounded

Ranking = list[tuple[str, int]]


def in_rows(tables: Tables, span: Span, segment: str | None, most: int) -> Ranking:
    def counted(rows: Columns) -> Columns:
        named = with_values(rows, segment).only(["value"]) if segment else rows.only(["model"])
        return sums_by(named, {"rows": np.ones(1)})

    _, scores = Piece(1, span).scans(tables)
    return _ranked(scanned([scores], [segment_column(segment) if segment else "model"], counted), most)


def in_history(history: History, span: Span, segment: str | None, most: int) -> Ranking:
    name = "value" if segment else "model"

    def counted(cells: Columns) -> Columns:
        cells = cells.where(~cells.is_named(name, OTHER))
        return sums_by(cells.only([name]), cells.only(ROWS).arrays)

    return _ranked(history.scanned(span, segment, [name, *ROWS], counted, at_maturity=False), most)


def _ranked(parts: Iterable[Columns], most: int) -> Ranking:
    sums = Sums(ROWS)
    for part in parts:
        sums.add(part)
        if sums.merged > _MOST_COUNTED:
            counts, sums = sums.total(), Sums(ROWS)
            sums.add(counts.take(np.argsort(counts.full("rows"))[-_MOST_COUNTED // 2 :]))
    if not (counts := sums.total()).rows:
        return []
    [name] = counts.names
    ranked = counts.to_arrow().sort_by([("rows", "descending"), (name, "ascending")])[:most]
    return [(row[name], int(row["rows"])) for row in ranked.to_pylist()]

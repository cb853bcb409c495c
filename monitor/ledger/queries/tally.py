"""Summing transactions into cells."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats
from monitor.config.settings import Config
from monitor.events.schema import Label
from monitor.ledger.cells import MEASURES, Grouping, Span, no_cells
from monitor.ledger.columns import Columns
from monitor.ledger.notes import Version
from monitor.ledger.queries.keys import Keys, capped
from monitor.ledger.queries.scans import Piece, scanned
from monitor.ledger.queries.shares import Shares, columns_for, with_values
from monitor.ledger.storage.tables import Tables
from monitor.ledger.sums import groups, sums_by, total

Group = Sequence[str]  # a model, and a value if there is a segment


class Mark(NamedTuple):
    """What an earlier tally held: its span, in the ledger as it then stood."""

    span: Span
    version: Version


def difference(span: Span, since: Mark) -> Iterator[Piece]:
    """What turns the tally at `since` into that of `span`."""
    old, then = since
    yield Piece(1, span, after=then)
    for sign, inside, outside in ((1, span, old), (-1, old, span)):
        yield Piece(sign, replace(inside, end=min(inside.end, outside.start)), through=then)
        yield Piece(sign, replace(inside, start=max(inside.start, outside.end)), through=then)
        if inside.known_by > outside.known_by:
            both = Span(max(span.start, old.start), min(span.end, old.end), inside.known_by)
            yield Piece(sign, both, through=then, known_after=outside.known_by, moves_only=True)


def tally(
    tables: Tables,
    config: Config,
    pieces: Sequence[Piece],
    grouping: Grouping,
    only: Sequence[Group] | None = None,
    summaries: Iterable[Columns] = (),
) -> pa.Table:
    """The pieces' cells, added to any that come from `summaries`."""
    scans = [scan for piece in pieces for scan in piece.scans(tables, moves_only=grouping.moves_only)]
    names = columns_for(grouping)

    def parts(work: Callable[[Columns], Columns]) -> Iterator[Columns]:
        def of_slab(rows: Columns) -> Columns:
            if grouping.at_maturity:
                rows = rows.where(rows["age"] <= config.labels.maturity)
            if grouping.frauds_only:
                rows = rows.where(rows["label"] == Label.FRAUD)
            return work(rows if only is None else _of_groups(rows, grouping, only))

        return scanned(scans, names, of_slab)

    keys = Keys(
        config, grouping, _standing(total(parts(_frauds), ["sign"])) if grouping.cells == "exact" else ()
    )
    cells = total(
        chain(summaries, parts(lambda rows: Shares(config, rows).cells(grouping, keys))), grouping.measures
    )
    return as_table(cells.having(rated=bool(config.figures.currency_rates)), grouping, keys)


def as_table(cells: Columns, grouping: Grouping, keys: Keys) -> pa.Table:
    """From numbered cells whose measures are scaled."""
    empty = no_cells(grouping)
    if not cells.rows:
        return empty
    cells = keys.meant(cells).having(**{name: cells[name] / MEASURES[name] for name in grouping.measures})
    return cells.only(empty.column_names).to_arrow()


def _frauds(rows: Columns) -> Columns:
    frauds = rows.where(rows["label"] == Label.FRAUD)
    return sums_by(frauds.only(["score"]), {"sign": frauds["sign"]})


def _standing(frauds: Columns) -> Floats:
    """The scores of those that no later label has reversed."""
    return frauds.where(frauds["sign"] > 0).full("score") if frauds.rows else np.empty(0)


def _of_groups(rows: Columns, grouping: Grouping, only: Sequence[Group]) -> Columns:
    named = capped(rows, "model", grouping.models)
    if grouping.segment:
        named = capped(with_values(named, grouping.segment), "value", grouping.values)
    named = named.only(["model", "value"] if grouping.segment else ["model"])
    group, examples = groups(named.arrays.values(), rows.rows)
    wanted = set(map(tuple, only))
    kept = [tuple(names.values()) in wanted for names in named.take(examples).to_arrow().to_pylist()]
    return rows.where(np.array(kept, bool)[group])

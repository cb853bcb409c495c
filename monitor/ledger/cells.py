"""What a tally is summed by and what it sums, and the Arrow tables of cells that come back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.events.schema import Label
from monitor.metrics.tally import Tally
from monitor.times import DUSK

OTHER = "__other__"  # the models or segment values beyond the cap
MISSING = "__missing__"  # the segment value of rows that have none

# Each row's share is rounded to 1 / scale. Sums of such numbers are exact, so tallies never drift.
MEASURES = {
    "rows": 1,
    "weight": 10**8,
    "weight2": 10**6,
    "priced": 10**8,
    "amount": 10**6,
    "amount_w2": 10**4,
    "amount2_w2": 10**2,
    "score_sum": 10**6,
    "hash": 1,
    "hash2": 1,
}
ROWS = ("rows",)
_TYPES = {
    **dict.fromkeys(("model", "value", "currency", "feed"), pa.string()),
    **dict.fromkeys(("flagged", "blocked", "rated"), pa.bool_()),
    **dict.fromkeys(("period", "known", "age"), pa.int64()),
    "label": pa.uint8(),
}


@dataclass(frozen=True)
class Span:
    """Transactions with `start < time <= end`, with the labels stamped at or before `known_by`."""

    start: int
    end: int
    known_by: int = DUSK


@dataclass(frozen=True)
class Grouping:
    # `score` holds each cell's least possible score. "fine" is some thousands of bins, "coarse" 32 times
    # fewer; "exact" cuts at each fraud's score, which makes every ranking figure exact, and is several times
    # slower. These three also cut at the config's thresholds. A tuple cuts at just those scores, below which
    # `score` is minus infinity. None leaves `score` at 0.
    cells: Literal["fine", "coarse", "exact"] | tuple[float, ...] | None = "fine"
    models: tuple[str, ...] | None = None  # the others become OTHER; None keeps all
    segment: str | None = None  # adds `value`
    values: tuple[str, ...] | None = None  # as `models`
    period: int | None = None  # adds `period`: the transaction's time, rounded up to a multiple of this
    known: int | None = None  # adds `known`: when the cell's rows came to count, rounded up likewise
    age: int | None = None  # adds `age`: how old the transaction was then, rounded up likewise
    at_maturity: bool = False  # leaves out labels that came after `maturity`
    # Only what labels changed, with the `feed` that did it: a label takes its row from one cell (a negative
    # count) and adds it to another. This is cheap, as it skips the scores.
    moves_only: bool = False
    frauds_only: bool = False
    by_outcome: bool = True  # adds `blocked`, `label`, `currency` and `rated`
    measures: tuple[str, ...] = tuple(MEASURES)  # fewer are quicker; `as_tally` needs them all


@cache
def _no_cells(names: tuple[str, ...]) -> pa.Table:
    return pa.schema((name, _TYPES.get(name, pa.float64())) for name in names).empty_table()


def no_cells(grouping: Grouping) -> pa.Table:
    """A table with the columns that the grouping's cells have."""
    added: dict[str, object] = {"value": grouping.segment, "feed": grouping.moves_only}
    added |= {"period": grouping.period, "known": grouping.known, "age": grouping.age}
    outcomes = ("blocked", "label", "currency", "rated") if grouping.by_outcome else ()
    return _no_cells(("score", "model", "flagged", *outcomes, *filter(added.get, added), *grouping.measures))


def summed(tables: Sequence[pa.Table]) -> pa.Table:
    """Tables of one shape added up, less the cells that have emptied. Drop a column first to sum over it."""
    cells = pa.concat_tables(tables)
    keys = [name for name in cells.column_names if name not in MEASURES]
    scales = {name: scale for name, scale in MEASURES.items() if name in cells.column_names}
    sums = cells.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in scales])
    exact = {name: np.rint(sums[f"{name}_sum"].to_numpy() * scale) / scale for name, scale in scales.items()}
    occupied = exact["rows"] != 0
    if {"feed", "known", "age"} & set(keys):  # cells of changes, which can cancel in number alone
        occupied = np.any([column != 0 for column in exact.values()], axis=0)
    return pa.table({**{key: sums[key] for key in keys}, **exact}).filter(occupied)


def of_model(cells: pa.Table, model: str) -> pa.Table:
    return cells.filter(pc.equal(cells["model"], model))


def split(cells: pa.Table, columns: Sequence[str]) -> dict[tuple[str, ...], pa.Table]:
    """The cells of each model, or of each model and value, in order of name."""
    numbered = cells.select(list(columns)).append_column("row", pa.array(np.arange(len(cells))))
    groups = numbered.group_by(list(columns), use_threads=False).aggregate([("row", "list")])
    names = zip(*(groups[column].to_pylist() for column in columns), strict=True)
    parts = {name: cells.take(rows.values) for name, rows in zip(names, groups["row_list"], strict=True)}
    return dict(sorted(parts.items()))


def as_tally(cells: pa.Table) -> Tally:
    # In one order, so that sums of floats come out the same to the last bit however the cells were gathered.
    keys = {name: cells[name].to_numpy() for name in ("rows", "label", "blocked", "flagged", "score")}
    order = np.lexsort(list(keys.values()))
    label = keys["label"][order]
    currencies = set(pc.unique(cells["currency"]).drop_null().to_pylist())
    return Tally(
        score=keys["score"][order],
        flagged=keys["flagged"][order],
        blocked=keys["blocked"][order],
        fraud=label == Label.FRAUD,
        legit=label == Label.LEGIT,
        currencies=frozenset(currencies | {""} if pc.any(cells["rated"]).as_py() else currencies),
        **{name: cells[name].to_numpy()[order] for name in MEASURES},
    )

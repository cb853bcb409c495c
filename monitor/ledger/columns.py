"""Rows as numpy columns: the form in which the ledger stores and sums them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.events.arrow import filled, whole

Array = NDArray[Any]

ZERO = np.zeros(1, np.int64)
NO_NAME = pa.nulls(1, pa.string())


@dataclass(frozen=True)
class Columns:
    """An array of length 1 stands for the same value in every row, so constant columns cost nothing.

    A missing number is NaN. A text column holds places in its `names`, which are distinct and may hold null.
    """

    rows: int
    arrays: dict[str, Array]
    names: dict[str, pa.Array] = field(default_factory=dict)

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        arrays, names = {}, {}
        for name, chunks in zip(table.column_names, table.columns, strict=True):
            column = whole(chunks[:1] if chunks.null_count == len(chunks) else chunks)
            if column.type == pa.string() or pa.types.is_dictionary(column.type):
                coded = column.dictionary_encode()
                names[name] = pa.concat_arrays([coded.dictionary, NO_NAME[: coded.null_count]])
                arrays[name] = filled(coded.indices, len(coded.dictionary)) if len(names[name]) > 1 else ZERO
            else:
                arrays[name] = filled(column, np.nan)
        return cls(len(table), arrays, names)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def full(self, name: str) -> Array:
        """With an entry for each row."""
        return spread(self.arrays[name], self.rows)

    def take(self, rows: Array | slice) -> "Columns":
        varying = {name: array for name, array in self.arrays.items() if len(array) != 1}
        if isinstance(rows, slice):
            count, taken = len(range(self.rows)[rows]), {name: its[rows] for name, its in varying.items()}
        else:
            count, taken = len(rows), {name: its.take(rows) for name, its in varying.items()}
        return Columns(count, self.arrays | taken, self.names)

    def where(self, kept: Array) -> "Columns":
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        unbroken = len(rows) and rows[-1] - rows[0] < len(rows)
        return self.take(slice(rows[0], rows[-1] + 1) if unbroken else rows)

    def only(self, names: Iterable[str]) -> "Columns":
        arrays = {name: self.arrays[name] for name in names}
        return Columns(self.rows, arrays, {name: its for name, its in self.names.items() if name in arrays})

    def without(self, *names: str) -> "Columns":
        return self.only(name for name in self.arrays if name not in names)

    def having(self, **columns: Any) -> "Columns":
        """With these columns added or replaced. Each is an array, or one value for all rows."""
        return Columns(self.rows, self.arrays | {k: np.atleast_1d(v) for k, v in columns.items()}, self.names)

    def having_text(self, name: str, places: Array, names: pa.Array) -> "Columns":
        """With a text column added or replaced. Here `names` may repeat."""
        distinct = names.dictionary_encode(null_encoding="encode")
        if len(distinct.dictionary) == 1:
            places = ZERO
        elif len(distinct.dictionary) < len(names):
            places = distinct.indices.to_numpy().take(places)
        return Columns(self.rows, self.arrays | {name: places}, self.names | {name: distinct.dictionary})

    def by_name(self, name: str, rule: Callable[[pa.Array], pa.Array]) -> Array:
        """For each row, what the rule makes of its text."""
        found: Array = rule(self.names[name]).to_numpy(zero_copy_only=False)
        return found[:1] if len(found) and (found == found[0]).all() else found.take(self.arrays[name])

    def is_named(self, name: str, text: str) -> Array:
        return self.by_name(name, lambda names: pc.equal(names, pa.scalar(text, pa.string())))

    def to_arrow(self) -> pa.Table:
        columns = {name: pa.array(self.full(name)) for name in self.arrays}
        return pa.table(columns | {name: its.take(columns[name]) for name, its in self.names.items()})


def spread(array: Array, rows: int) -> Array:
    return array if len(array) == rows else np.broadcast_to(array, rows)


def joined(parts: Sequence[Columns]) -> Columns:
    """One after another. A text column that some of them lack is null there."""
    parts = [part for part in parts if part.rows] or parts[:1]
    if len(parts) == 1 and all(len(names) <= parts[0].rows for names in parts[0].names.values()):
        return parts[0]
    sizes = [part.rows for part in parts]
    result = Columns(sum(sizes), {})
    for name in {name: None for part in parts for name in part.arrays}:
        if any(name in part.names for part in parts):
            texts = [_in_use(part, name) for part in parts]
            places, names = [places for places, _ in texts], texts[0][1]
            if not all(names.equals(others) for _, others in texts):
                starts = np.cumsum([0, *(len(its) for _, its in texts)])
                places = [own + start for own, start in zip(places, starts, strict=False)]
                names = pa.concat_arrays([its for _, its in texts])
            result = result.having_text(name, _end_to_end(places, sizes), names)
        else:
            result.arrays[name] = _end_to_end([part[name] for part in parts], sizes)
    return result


def _in_use(part: Columns, name: str) -> tuple[Array, pa.Array]:
    """A few rows must not bring along all the names of the many that they were taken from."""
    if name not in part.names:
        return ZERO, NO_NAME
    places, names = part[name], part.names[name]
    return (np.arange(len(places)), names.take(places)) if len(names) > len(places) else (places, names)


def _end_to_end(arrays: list[Array], sizes: list[int]) -> Array:
    constant = all(len(array) == 1 for array in arrays) and len({array.tobytes() for array in arrays}) == 1
    return arrays[0] if constant or len(arrays) == 1 else np.concatenate(list(map(spread, arrays, sizes)))

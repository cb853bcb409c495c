"""Summing rows that agree in their keys."""

from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np
import pyarrow as pa

from monitor.arrays import Integers
from monitor.ledger.columns import ZERO, Array, Columns, joined

_SPARSENESS = 16  # places in a look-up table for each row, up to which it is quicker than hashing
_LEAST_TO_MERGE = 200_000


def groups(keys: Iterable[Array], rows: int) -> tuple[Integers, Integers]:
    """Numbers the distinct combinations of the keys. Gives each row's number, and a row for each number."""
    room = _SPARSENESS * rows + 1000
    group, count, offset = np.zeros(rows, np.int64), 1, 0
    for key in {id(key): key for key in keys if rows and len(key) > 1}.values():
        places, low, size = _places(key, room)
        if count * size >= 2**40:  # so that nothing overflows, even with `low`
            (group, count), offset = _hashed(group), 0
        if size > 1:
            group *= size
            group += places
            count, offset = count * size, offset * size + low
    if count > room:
        group, count = _hashed(group)
        examples = np.empty(count, np.int64)
        examples[group] = np.arange(rows)
        return group, examples
    group -= offset
    numbers = np.full(count, -1, np.int32)
    numbers[group] = np.arange(rows, dtype=np.int32)
    used = np.flatnonzero(numbers >= 0)
    examples = numbers[used].astype(np.int64)
    numbers[used] = np.arange(len(used))
    return numbers.take(group).astype(np.int64), examples


def sums_by(keys: Columns, shares: Mapping[str, Array]) -> Columns:
    """The distinct rows of `keys`, each with the sum of every share."""
    group, examples = groups(keys.arrays.values(), keys.rows)
    sizes = np.bincount(group) if any(len(share) == 1 for share in shares.values()) else ZERO
    sums = {
        name: sizes * share if len(share) == 1 else np.bincount(group, share)
        for name, share in shares.items()
    }
    return keys.take(examples).having(**{name: np.asarray(its, np.float64) for name, its in sums.items()})


class Sums:
    """Adds up the results of `sums_by`, in memory that follows the number of cells."""

    def __init__(self, shares: Iterable[str]) -> None:
        self._shares = tuple(shares)
        self._parts: list[Columns] = []
        self.merged = self._added = 0  # cells at the last merging, and since

    def add(self, part: Columns) -> None:
        self._parts.append(part)
        self._added += part.rows
        if self._added > max(2 * self.merged, _LEAST_TO_MERGE):
            self.total()

    def total(self) -> Columns:
        """Leaves out the cells in which all has cancelled. With no cells, it may lack columns too."""
        if not (cells := joined(self._parts)).rows:
            return cells
        if sum(part.rows > 0 for part in self._parts) > 1:
            cells = sums_by(cells.without(*self._shares), cells.only(self._shares).arrays)
        cells = cells.where(reduce(np.logical_or, (cells[name] != 0 for name in self._shares)))
        self._parts, self.merged, self._added = [cells], cells.rows, 0
        return cells


def total(parts: Iterable[Columns], shares: Iterable[str]) -> Columns:
    sums = Sums(shares)
    for part in parts:
        sums.add(part)
    return sums.total()


def _places(key: Array, room: int) -> tuple[Array, int, int]:
    """Whole numbers that differ where the key does, the least of them, and how many there can be."""
    if key.dtype.kind != "f":
        low, high = int(key.min()), int(key.max())
        if high - low < room and abs(low) < 2**20 and key.dtype != np.uint64:
            return key, low, high - low + 1
        if high - low < room:
            return (key - low).astype(np.int64), 0, high - low + 1
    places, size = _hashed(key)
    return places, 0, size


def _hashed(key: Array) -> tuple[Integers, int]:
    coded = pa.array(key).dictionary_encode()
    return coded.indices.to_numpy().astype(np.int64), len(coded.dictionary)

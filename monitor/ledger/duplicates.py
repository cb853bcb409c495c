"""Which new scores repeat a stored one."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.times import HOUR

REACH = HOUR
COLUMNS = ["id_high", "id_low", "model", "time"]


def duplicates(new: pa.Table, stored: pa.Table) -> NDArray[np.bool_]:
    """Marks each new row within REACH of a stored one, or of an earlier new one that is kept.

    Whether a row is kept decides the fate of the next, so the suspects are taken one by one.
    """
    repeated = np.zeros(len(new), bool)
    keys = _keys(new)
    ordered = np.sort(np.concatenate([keys, _keys(stored)]))
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared):
        return repeated
    suspects = np.flatnonzero(shared[np.minimum(np.searchsorted(shared, keys), len(shared) - 1)] == keys)
    kept: dict[tuple[int, int, str], list[int]] = defaultdict(list)
    for high, low, model, time in _rows(stored):
        insort(kept[high, low, model], time)
    for row, (high, low, model, time) in zip(suspects.tolist(), _rows(new.take(suspects)), strict=True):
        times = kept[high, low, model]
        nearest = bisect_left(times, time - REACH)
        if nearest < len(times) and times[nearest] <= time + REACH:
            repeated[row] = True
        else:
            times.insert(nearest, time)
    return repeated


def _keys(rows: pa.Table) -> NDArray[np.uint64]:
    """Equal for equal id and model, so that a second model on every transaction makes no suspects."""
    models = rows["model"].combine_chunks().dictionary_encode()
    salts = np.array([hash(model) for model in models.dictionary.to_pylist()], np.int64).view(np.uint64)
    keys: NDArray[np.uint64] = rows["id_high"].to_numpy() ^ salts[models.indices.to_numpy()]
    return keys


def _rows(rows: pa.Table) -> Iterator[tuple[int, int, str, int]]:
    return zip(*(rows[column].to_pylist() for column in COLUMNS), strict=True)

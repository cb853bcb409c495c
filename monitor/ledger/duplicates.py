"""Which new scores repeat a stored one."""

from bisect import bisect_left
from collections import defaultdict

import numpy as np

from monitor.arrays import Flags, Integers
from monitor.ledger.columns import Columns, joined
from monitor.ledger.sums import groups
from monitor.times import HOUR

REACH = HOUR
COLUMNS = ("id_high", "id_low", "model", "time")


def duplicates(new: Columns, stored: Columns) -> Flags:
    """Marks each new row within REACH of a stored one, or of an earlier new one that is kept."""
    rows, repeated = joined([stored, new.only(COLUMNS)]), np.zeros(stored.rows + new.rows, bool)
    # With the model in it, a second model on every transaction makes no suspects.
    keys = rows.full("id_high") + rows["model"].astype(np.uint64)
    ordered = np.sort(keys)
    if (ordered[1:] == ordered[:-1]).any():
        suspects = np.flatnonzero(_shared(groups([keys], rows.rows)[0]))
        own = rows.take(suspects)
        same, _ = groups(own.without("time").arrays.values(), own.rows)
        repeated[suspects] = _repeats(same, own.full("time"), suspects >= stored.rows)
    return repeated[stored.rows :]


def _shared(group: Integers) -> Flags:
    return np.greater(np.bincount(group)[group], 1)


def _repeats(same: Integers, times: Integers, is_new: Flags) -> Flags:
    """The first of its kind is kept, and nearly every repeat is of that one."""
    first = np.full(len(same), len(same))
    np.minimum.at(first, same, rows := np.arange(len(same)))
    first = first[same]
    repeated: Flags = is_new & (rows != first) & (np.abs(times - times[first]) <= REACH)
    # Whether a row is kept decides the fate of the next, so the others are taken one by one.
    doubtful = np.flatnonzero(~repeated)
    doubtful = doubtful[_shared(same[doubtful])]
    kept: dict[int, list[int]] = defaultdict(list)
    for row, kind, time, new in zip(
        *(its[doubtful].tolist() for its in (rows, same, times, is_new)), strict=True
    ):
        nearest = bisect_left(kept[kind], time - REACH)
        if new and nearest < len(kept[kind]) and kept[kind][nearest] <= time + REACH:
            repeated[row] = True
        else:
            kept[kind].insert(nearest, time)
    return repeated

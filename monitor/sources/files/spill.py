"""Sorting by time in bounded memory: sorted runs go to disk, and come back by ranges of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.arrays import Integers
from monitor.events.arrow import filled, repeated, whole
from monitor.times import DAWN

SAMPLED = 256  # a run remembers the time of one row in so many
_ENDS = 100


@dataclass(frozen=True)
class Run:
    """Rows in order of `time`; rows of equal time keep the order in which they were read."""

    path: Path
    rows: int
    sample: Integers
    oldest: Integers
    newest: Integers
    schema: pa.Schema
    constants: dict[str, Any]  # the columns that hold one value, and are not in the file

    def between(self, after: int, through: int) -> pa.Table | None:
        if self.newest[-1] <= after or self.oldest[0] > through:
            return None
        # Mapped anew each time, so that pages already read do not stay in our memory.
        with pa.memory_map(str(self.path)) as file:
            batch = pa.ipc.open_file(file).get_batch(0)
        start, end = np.searchsorted(filled(batch["time"], DAWN), [after, through], "right").tolist()
        if end <= start:
            return None
        columns = [
            repeated(self.constants[it.name], it.type, end - start)
            if it.name in self.constants
            else batch[it.name][start:end]
            for it in self.schema
        ]
        return pa.table(columns, schema=self.schema)


def in_time_order(table: pa.Table) -> pa.Table:
    times = filled(table["time"], DAWN)
    if (times[1:] >= times[:-1]).all():
        return table
    order = pa.array(_stable_order(times))
    columns = [column if column.null_count == len(column) else column.take(order) for column in table.columns]
    return pa.table(columns, schema=table.schema)


def _stable_order(times: Integers) -> Integers:
    """Sorting plain numbers, with each row's own in their low bits, is much faster than a stable argsort."""
    bits, oldest = len(times).bit_length(), int(times.min())
    if (int(times.max()) - oldest).bit_length() + bits > 64:
        return np.argsort(times, kind="stable")
    keys = (times - oldest).view(np.uint64) << np.uint64(bits) | np.arange(len(times), dtype=np.uint64)
    keys.sort()
    return keys.view(np.int64) & ((1 << bits) - 1)


def spilled(table: pa.Table, path: Path) -> list[Run]:
    if not len(table):
        return []
    table = in_time_order(table).combine_chunks()
    constants = {
        name: table[name][0].as_py()
        for name in table.column_names
        if name != "time" and _constant(whole(table[name]))
    }
    varying = table.drop_columns(list(constants))
    with pa.ipc.new_file(str(path), varying.schema) as file:
        file.write_table(varying)
    times = filled(table["time"], DAWN)
    sample, oldest, newest = (part.copy() for part in (times[::SAMPLED], times[:_ENDS], times[-_ENDS:]))
    return [Run(path, len(table), sample, oldest, newest, table.schema, constants)]


def _constant(column: pa.Array) -> bool:
    return column.null_count == len(column) or bool(column[1:].equals(column[:-1]))


def pieces(runs: list[Run], after: int, through: int) -> Iterator[pa.Table]:
    for run in runs:
        if (piece := run.between(after, through)) is not None:
            yield piece


def merged(runs: list[Run], after: int, through: int, schema: pa.Schema) -> pa.Table:
    found = list(pieces(runs, after, through))
    return in_time_order(pa.concat_tables(found).combine_chunks()) if found else schema.empty_table()

"""Sorting by time in bounded memory: sorted runs go to disk, and come back by ranges of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.arrays import Integers
from monitor.events.arrow import filled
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

    def between(self, after: int, through: int) -> pa.Table | None:
        if self.newest[-1] <= after or self.oldest[0] > through:
            return None
        # Mapped anew each time, so that pages already read do not stay in our memory.
        with pa.memory_map(str(self.path)) as file:
            batch = pa.ipc.open_file(file).get_batch(0)
            start, end = np.searchsorted(filled(batch["time"], DAWN), [after, through], "right")
            return pa.table(pa.concat_batches([batch[start:end]])) if end > start else None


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
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table)
    times = filled(table["time"], DAWN)
    return [Run(path, len(table), times[::SAMPLED].copy(), times[:_ENDS].copy(), times[-_ENDS:].copy())]


def pieces(runs: list[Run], after: int, through: int) -> Iterator[pa.Table]:
    for run in runs:
        if (piece := run.between(after, through)) is not None:
            yield piece


def merged(runs: list[Run], after: int, through: int, schema: pa.Schema) -> pa.Table:
    found = list(pieces(runs, after, through))
    return in_time_order(pa.concat_tables(found)) if found else schema.empty_table()

"""Rows and flags in each five minutes, read from the ledger.

Flags are counted at a `cut`, a score, and not at the threshold in force. A change of threshold, which is
recognised only some hours later, then cannot look like a shift. A cut of None counts the events' own flags.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.alerts.flag_rate.rhythm import PERIOD, sums
from monitor.arrays import Flags, Floats, Integers
from monitor.ledger.cells import ROWS, Grouping, Span, of_model
from monitor.ledger.reader import Reader
from monitor.times import DAWN, DAY


class Counts(NamedTuple):
    rows: Floats
    flags: Floats


class FlagCounts:
    """Of the periods from `start` to `end`."""

    def __init__(self, ledger: Reader, start: int, end: int, cuts: Collection[float | None]) -> None:
        self._start, self._periods = start, (end - start) // PERIOD
        grouping = Grouping(cells=cells_at(cuts), period=PERIOD, by_outcome=False, measures=ROWS)
        self._cells = ledger.tally(Span(start, end, DAWN), grouping)

    def firsts(self) -> list[tuple[int, str]]:
        """Each model's first period and its name, in that order."""
        firsts = self._cells.group_by("model").aggregate([("period", "min")])
        return sorted(zip(firsts["period_min"].to_pylist(), firsts["model"].to_pylist(), strict=True))

    def of(self, model: str, cut: float | None) -> Counts:
        cells = of_model(self._cells, model)
        period, rows = (cells["period"].to_numpy() - self._start) // PERIOD - 1, cells["rows"].to_numpy()
        return Counts(*(sums(period, each, self._periods) for each in (rows, rows * reach(cells, cut))))


def cells_at(cuts: Collection[float | None]) -> tuple[float, ...] | None:
    return tuple(cut for cut in cuts if cut is not None) or None


def reach(cells: pa.Table, cut: float | None) -> Flags:
    """Which cells count as flagged."""
    return np.asarray(cells["flagged"].to_numpy() if cut is None else cells["score"].to_numpy() >= cut)


def main_threshold(ledger: Reader, model: str, time: int) -> float | None:
    """The one that most of the model's rows had in the day before."""
    used = (
        of_model(ledger.deployments(time - DAY, time), model)
        .group_by("threshold")
        .aggregate([("rows", "sum")])
    )
    return max(
        zip(used["rows_sum"].to_pylist(), used["threshold"].to_pylist(), strict=True), default=(0, None)
    )[1]


def local_starts(end: int, periods: int, zone: str) -> Integers:
    """When each of the last periods began by the local clock, which customers keep in summer too."""
    starts = end - PERIOD * np.arange(periods, 0, -1)
    if zone == "UTC":
        return starts
    return np.asarray(pc.local_timestamp(pa.array(starts, pa.timestamp("us", zone))).cast(pa.int64()))

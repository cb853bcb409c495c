"""A table that only grows at its end and expires by time, as a list of slabs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.arrays import Integers
from monitor.cores import in_parallel
from monitor.ledger.columns import Columns, joined
from monitor.ledger.storage import slab as slab_file
from monitor.ledger.storage.slab import Seal, SlabFile
from monitor.times import DAWN, DUSK

MOST_ROWS = 1 << 18  # in a slab. One with half as many is not merged again.


_opened = lru_cache(32)(SlabFile)  # each second's tallies come back to the same few


class Slab(NamedTuple):
    """A row of the database's table `slabs`."""

    name: str  # of its table
    first: int  # seq
    stop: int
    earliest: int  # time
    latest: int
    first_known: int
    last_known: int
    era: int
    size: int
    head_size: int
    checksum: int

    @property
    def rows(self) -> int:
        return self.stop - self.first

    def rows_during(self, start: int, end: int) -> float:
        """Had they come evenly."""
        overlap = min(end, self.latest) - max(start, self.earliest - 1)
        return self.rows * overlap / (self.latest - self.earliest + 1)

    @property
    def file_name(self) -> str:
        return f"{self.name}-{self.first}-{self.stop}"


class Filter(NamedTuple):
    """Rows with `start < time <= end`, `known_after < known <= known_by` and `first <= seq < stop`."""

    start: int = DAWN
    end: int = DUSK
    known_after: int = DAWN
    known_by: int = DUSK
    first: int = 0
    stop: int = DUSK


@dataclass
class Ends:
    """What a table must remember beside its slabs."""

    stop: int = 0  # the next seq
    expired_through: int = DAWN  # rows up to this time are gone, among those before `expired_stop`
    expired_stop: int = 0


class Table:
    """Every row has a `time`, and a `seq` in order of storing.

    Where rows also have `known`, a later time from which they count, they come in no order of `time`. Those
    are sorted within each slab, so that a span is a few pages, and cannot be taken by `seq`.
    """

    def __init__(self, folder: Path, name: str, slabs: list[Slab], ends: Ends) -> None:
        self._folder, self.name, self.slabs, self.ends = folder, name, slabs, ends
        self.added: list[Slab] = []  # since the last commit
        self.dropped: list[Slab] = []

    @property
    def stop(self) -> int:
        return self.ends.stop

    def append(self, rows: Columns, era: int = 0) -> None:
        """Small slabs of one era are merged, so a trickle of batches leaves few files."""
        if not rows.rows:
            return
        first, self.ends.stop = self.stop, self.stop + rows.rows
        parts = [rows.having(seq=np.arange(first, self.stop)) if "known" in rows.arrays else rows]
        while self.slabs and self._absorbs(last := self.slabs[-1], first, era):
            stored = self._open(last).during(DAWN, DUSK, None)
            # Back in order of storing, since that is how the rows are shared out among the new slabs.
            stored = (
                stored.take(np.argsort(stored["seq"])) if "known" in rows.arrays else stored.without("seq")
            )
            parts.insert(0, stored)
            self.dropped.append(self.slabs.pop())
            first = last.first
        rows = joined(parts)
        count = -(-rows.rows // MOST_ROWS)
        edges = pairwise(rows.rows * number // count for number in range(count + 1))
        tasks = [partial(self._write, rows.take(slice(*own)), first + own[0], era) for own in edges]
        written = list(in_parallel(tasks))
        self.slabs += written
        self.added += written

    def expire(self, through: int) -> None:
        """A file goes when all its rows have."""
        self.ends.expired_through = through = max(through, self.ends.expired_through)
        self.ends.expired_stop = self.stop
        self.dropped += [slab for slab in self.slabs if slab.latest <= through]
        self.slabs = [slab for slab in self.slabs if slab.latest > through]

    def holding(self, wanted: Filter) -> list[Slab]:
        """The slabs that may have such rows."""
        start, end, known_after, known_by, first, stop = wanted
        return [
            slab
            for slab in (self.slabs if start < end and first < stop else ())
            if slab.stop > first
            and slab.latest > start
            and slab.earliest <= end
            and slab.first < stop
            and slab.last_known > known_after
            and slab.first_known <= known_by
        ]

    def read(self, slab: Slab, wanted: Filter, names: Collection[str]) -> Columns:
        bounds = {
            "time": (wanted.start, wanted.end, slab.earliest, slab.latest),
            "known": (wanted.known_after, wanted.known_by, slab.first_known, slab.last_known),
            "seq": (wanted.first - 1, wanted.stop - 1, slab.first, slab.stop - 1),
        }
        cutting = {
            name: (after, through)
            for name, (after, through, least, most) in bounds.items()
            if least <= after or most > through
        }
        rows = self._open(slab).during(wanted.start, wanted.end, {*names, *cutting, *self._to_expire(slab)})
        kept = np.ones(1, bool)
        for name, (after, through) in cutting.items():
            kept = kept & (rows[name] > after) & (rows[name] <= through)
        return self._unexpired(slab, rows.where(kept)).only(names)

    def scan(self, wanted: Filter, names: Collection[str]) -> Iterator[Columns]:
        return (self.read(slab, wanted, names) for slab in self.holding(wanted))

    def take(self, seqs: Integers, names: Collection[str] | None = None) -> Columns:
        """Those of the rising `seqs` that are still there. With None, every column; with no rows, none."""
        edges = [(slab.first, slab.stop) for slab in self.slabs if len(seqs)]
        cuts = np.searchsorted(seqs, np.array(edges, np.int64).reshape(-1, 2))

        def taken(slab: Slab, own: Integers) -> Columns:
            wanted = names and {*names, *self._to_expire(slab)}
            rows = self._unexpired(slab, self._open(slab).take(own, wanted))
            return rows.only(names) if names else rows

        numbers = np.flatnonzero(cuts[:, 0] < cuts[:, 1]).tolist()
        return joined(
            list(in_parallel([partial(taken, self.slabs[n], seqs[slice(*cuts[n])]) for n in numbers]))
        )

    def earliest_from(self, first: int) -> int:
        """Of the rows from this seq on. If one of them has gone already, it may have been of any age."""
        wanted, earliest, gone = Filter(first=first), DUSK, self.stop - first
        for slab in self.holding(wanted):
            if slab.first >= first:
                earliest, gone = min(earliest, slab.earliest), gone - slab.rows
            else:
                times = self.read(slab, wanted, ["time"]).full("time")
                earliest, gone = int(times.min(initial=earliest)), gone - len(times)
        return DAWN if gone else earliest

    def _absorbs(self, last: Slab, first: int, era: int) -> bool:
        small = last.rows < min(3 * (self.stop - first), MOST_ROWS // 2)
        return small and last.stop == first and last.era == era

    def _write(self, rows: Columns, first: int, era: int) -> Slab:
        known = (DUSK, DUSK)
        if "known" in rows.arrays:
            rows = rows.take(np.argsort(rows.full("time")))
            known = int(rows["known"].min()), int(rows["known"].max())
        times = int(rows["time"].min()), int(rows["time"].max())
        slab = Slab(self.name, first, first + rows.rows, *times, *known, era, 0, 0, 0)
        return slab._replace(**slab_file.write(self._folder / slab.file_name, rows)._asdict())

    def _open(self, slab: Slab) -> SlabFile:
        seal = Seal(slab.size, slab.head_size, slab.checksum)
        return _opened(self._folder / slab.file_name, seal, range(slab.first, slab.stop))

    def _to_expire(self, slab: Slab) -> tuple[str, ...]:
        """The columns that tell which of its rows have expired, if any may have."""
        return ("time", "seq") if slab.earliest <= self.ends.expired_through else ()

    def _unexpired(self, slab: Slab, rows: Columns) -> Columns:
        if not self._to_expire(slab):
            return rows
        return rows.where(
            (rows["time"] > self.ends.expired_through) | (rows["seq"] >= self.ends.expired_stop)
        )

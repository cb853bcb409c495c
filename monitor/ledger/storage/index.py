"""From the hash of an id to the rows that may have it, without scanning their table.

The newest entries are in memory, and older ones in files. The files are only a cache: the ledger holds their
checksums, and one that is missing or differs is made again from the rows.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.arrays import Hashes, Integers
from monitor.ledger.columns import Columns
from monitor.ledger.storage.index_file import GENERATION, Extent, IndexFile, entries_of, keys_of, matches
from monitor.ledger.storage.table import Filter, Table
from monitor.times import DAWN, DUSK

BLOCK = 1 << 22  # rows in a new file; a generation's files are later merged into one
_LARGE_RUN = 1 << 18  # entries; such a run is not merged again until its block is full
_SIEVE_BITS = 24


class _Run(NamedTuple):
    entries: Hashes  # sorted
    earliest: int  # time
    latest: int


class _Sought:
    """Hashes, each with the times between which its rows matter."""

    def __init__(self, hashes: Hashes, since: Integers, until: Integers) -> None:
        self._hashes, self._since, self._until = hashes, since, until
        self._bounds = since.min(), since.max(), until.min(), until.max()

    def reach(self, earliest: int, latest: int) -> bool:
        return bool(self._bounds[0] <= latest and self._bounds[3] >= earliest)

    def within(self, earliest: int, latest: int) -> Hashes:
        if self._bounds[1] <= latest and self._bounds[2] >= earliest:
            return self._hashes
        return self._hashes[(self._since <= latest) & (self._until >= earliest)]


class IdIndex:
    def __init__(self, table: Table, folder: Path, extents: list[list[int]]) -> None:
        self._table, self._folder = table, folder
        folder.mkdir(exist_ok=True)
        listed = {self._path(Extent(*extent)): Extent(*extent) for extent in extents}
        files = (IndexFile.read(path, extent) for path, extent in listed.items() if path.exists())
        self._files = [file for file in files if file.extent == listed[file.path]]
        for path in set(folder.glob(f"{table.name}-*")) - {file.path for file in self._files}:
            path.unlink()
        self._runs: list[_Run] = []  # of the block that is not full yet
        # Marks the leading bits of those entries. Most new ids are in no run, and this tells so at once.
        self._sieve = np.zeros(1 << _SIEVE_BITS, bool)
        oldest = table.slabs[0].first if table.slabs else table.stop
        for first in range(oldest // BLOCK * BLOCK, table.stop + 1, BLOCK):
            if not any(file.extent.first <= first < file.extent.stop for file in self._files):
                for rows in table.scan(Filter(first=first, stop=first + BLOCK), ("id_high", "seq", "time")):
                    self._remember(rows)
                if first + BLOCK <= table.stop:
                    self._seal(first)

    @property
    def extents(self) -> list[Extent]:
        return [file.extent for file in self._files]

    def add(self, rows: Columns, first: int) -> None:
        """Takes the rows that are appended to the table from this seq on."""
        stop = first + rows.rows
        rows = rows.only(("id_high", "time")).having(seq=np.arange(first, stop))
        for block in range(first // BLOCK * BLOCK, stop, BLOCK):
            self._remember(rows.take(slice(max(block - first, 0), block + BLOCK - first)))
            if block + BLOCK <= stop:
                self._seal(block)
                self._merge_generations(block + BLOCK)

    def find(self, hashes: Hashes, since: Integers | None = None, until: Integers | None = None) -> Integers:
        """Sorted seqs: every row with one of the hashes, and rarely another.

        Rows from before a hash's `since`, or after its `until`, may be left out.
        """
        found = [np.empty(0, np.int64)]
        if not len(hashes):
            return found[0]
        sought = _Sought(
            hashes, np.array([DAWN]) if since is None else since, np.array([DUSK]) if until is None else until
        )
        if runs := [run for run in self._runs if sought.reach(run.earliest, run.latest)]:
            near = sought.within(min(run.earliest for run in runs), max(run.latest for run in runs))
            keys = np.sort(keys_of(near[self._sieve.take(_leading(near))]))
            found += [matches(run.entries, keys, self._table.stop) for run in runs]
        for file in self._files:
            if sought.reach(*(times := (file.extent.earliest, file.extent.latest))):
                found.extend(file.find(np.sort(keys_of(sought.within(*times)))))
        return np.unique(np.concatenate(found))

    def expire(self, through: int) -> None:
        self._drop([file for file in self._files if file.extent.latest <= through])

    def _remember(self, rows: Columns) -> None:
        if not rows.rows:
            return
        entries = entries_of(rows.full("id_high"), rows["seq"])
        entries.sort()
        self._sieve[_leading(entries)] = True
        runs = self._runs
        runs.append(_Run(entries, int(rows["time"].min()), int(rows["time"].max())))
        while len(runs) > 1 and len(runs[-2].entries) < min(3 * len(runs[-1].entries), _LARGE_RUN):
            runs[-2:] = [_merged_runs(runs[-2:])]

    def _seal(self, first: int) -> None:
        if self._runs:
            run, self._runs, self._sieve[:] = _merged_runs(self._runs), [], False
            self._write(Extent(first, first + BLOCK, run.earliest, run.latest), [run.entries])

    def _merge_generations(self, stop: int) -> None:
        # The newest blocks stay small and apart, since every batch looks for its duplicates there.
        settled = (stop - GENERATION // 4) // GENERATION
        for generation in {file.extent.first // GENERATION for file in self._files}:
            parts = [file for file in self._files if file.extent.first // GENERATION == generation]
            if generation < settled and len(parts) > 1:
                first, stops, earliest, latest, _ = zip(*(part.extent for part in parts), strict=True)
                bounds = ((np.uint64(top << 58), np.uint64(((top + 1) << 58) - 1)) for top in range(64))
                slices = (_merged(part.between(low, high) for part in parts) for low, high in bounds)
                self._write(Extent(min(first), max(stops), min(earliest), max(latest)), slices)
                self._drop(parts)

    def _write(self, extent: Extent, slices: Iterable[Hashes]) -> None:
        self._files.append(IndexFile.write(self._path(extent), extent, slices))

    def _drop(self, files: list[IndexFile]) -> None:
        for file in files:
            file.path.unlink()
            self._files.remove(file)

    def _path(self, extent: Extent) -> Path:
        return self._folder / f"{self._table.name}-{extent.first}-{extent.stop}"


def _leading(hashes: Hashes) -> Integers:
    return (hashes >> np.uint64(64 - _SIEVE_BITS)).view(np.int64)


def _merged(parts: Iterable[Hashes]) -> Hashes:
    entries = np.concatenate(list(parts))
    entries.sort()
    return entries


def _merged_runs(runs: list[_Run]) -> _Run:
    entries, earliest, latest = zip(*runs, strict=True)
    return _Run(_merged(entries), min(earliest), max(latest))

"""From the hash of an id to the rows that may have it, without scanning their table.

An entry is 38 bits of the hash above 26 bits of the row's `seq`. The newest entries are in memory; older
ones are in sorted files, of which a look-up reads one page a key. The files are only a cache: the ledger
holds their checksums, and one that is missing or differs is made again from the rows.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from crc32c import crc32c

from monitor.arrays import Hashes, Integers, ranges
from monitor.ledger.columns import Columns
from monitor.ledger.storage.table import Filter, Table
from monitor.times import DAWN, DUSK

BLOCK = 1 << 22  # rows in a new file
GENERATION = 1 << 26  # rows in a merged file
_SEQ_MASK = np.uint64(GENERATION - 1)
_PAGE = 512  # entries
_PAGES_AT_ONCE = 1024
_LARGE_RUN = 1 << 18  # entries; such a run is not merged again until its block is full
_SIEVE_BITS = 24
_NONE: Integers = np.empty(0, np.int64)


class Extent(NamedTuple):
    """What the ledger remembers of a file."""

    first: int  # seq
    stop: int
    earliest: int  # time
    latest: int
    checksum: int


class _Run(NamedTuple):
    entries: Hashes  # sorted
    earliest: int
    latest: int


@dataclass(frozen=True)
class _File:
    path: Path
    extent: Extent
    fences: Hashes  # the first entry of each page

    def read(self, low: np.uint64, high: np.uint64) -> Hashes:
        first, last = np.searchsorted(self.fences, np.array([low, high]), "right")
        start = max(first - 1, 0) * _PAGE
        entries = np.fromfile(self.path, np.uint64, count=last * _PAGE - start, offset=8 * start)
        return entries[np.searchsorted(entries, low) : np.searchsorted(entries, high, "right")]

    def find(self, keys: Hashes) -> Iterator[Integers]:
        first = np.maximum(np.searchsorted(self.fences, keys) - 1, 0)
        pages = np.unique(ranges(first, np.searchsorted(self.fences, keys | _SEQ_MASK, "right")))
        with self.path.open("rb") as file:
            descriptor, size = file.fileno(), 8 * _PAGE
            for start in range(0, len(pages), _PAGES_AT_ONCE):
                places = (pages[start : start + _PAGES_AT_ONCE] * size).tolist()
                entries = np.frombuffer(
                    b"".join([os.pread(descriptor, size, at) for at in places]), np.uint64
                )
                own = slice(
                    np.searchsorted(keys, entries[0] & ~_SEQ_MASK),
                    np.searchsorted(keys, entries[-1], "right"),
                )
                yield _matches(entries, keys[own], self.extent.first)


class IdIndex:
    def __init__(self, table: Table, folder: Path, extents: list[list[int]]) -> None:
        self._table, self._folder = table, folder
        self._files = [file for extent in extents if (file := self._verified(Extent(*extent)))]
        folder.mkdir(exist_ok=True)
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

    def find(
        self, hashes: Hashes, times: Integers | None = None, before: int = 0, after: int = 0
    ) -> Integers:
        """Sorted seqs: every row with one of the hashes, and rarely another.

        With a time for each hash, rows from over `before` earlier or `after` later may be left out.
        """
        if not len(hashes):
            return _NONE
        least, most = (DAWN, DUSK) if times is None else (int(times.min()), int(times.max()))
        every: list[Hashes] = []

        def keys(earliest: int, latest: int, *, sieved: bool) -> Hashes:
            if earliest - after > most or latest + before < least:
                return hashes[:0]
            chosen = hashes
            if times is not None and (earliest - after > least or latest + before < most):
                chosen = hashes[(times >= earliest - after) & (times <= latest + before)]
            if sieved:
                chosen = chosen[self._sieve.take(_leading(chosen))]
            elif chosen is hashes:
                every[:] = every or [np.sort(hashes & ~_SEQ_MASK)]
                return every[0]
            return np.sort(chosen & ~_SEQ_MASK)

        found = [_NONE]
        if self._runs:
            _, earliest, latest = zip(*self._runs, strict=True)
            recent = keys(min(earliest), max(latest), sieved=True)
            near = (
                run for run in self._runs if run.earliest - after <= most and run.latest + before >= least
            )
            found += [_matches(run.entries, recent, self._table.stop) for run in near]
        for file in self._files:
            if len(own := keys(file.extent.earliest, file.extent.latest, sieved=False)):
                found.extend(file.find(own))
        return np.unique(np.concatenate(found))

    def expire(self, through: int) -> None:
        self._drop([file for file in self._files if file.extent.latest <= through])

    def _remember(self, rows: Columns) -> None:
        if not rows.rows:
            return
        entries = (rows.full("id_high") & ~_SEQ_MASK) | (rows["seq"].view(np.uint64) & _SEQ_MASK)
        entries.sort()
        self._sieve[_leading(entries)] = True
        runs = self._runs
        runs.append(_Run(entries, int(rows["time"].min()), int(rows["time"].max())))
        while len(runs) > 1 and len(runs[-2].entries) < min(3 * len(runs[-1].entries), _LARGE_RUN):
            runs[-2:] = [_merged_runs(runs[-2:])]

    def _seal(self, first: int) -> None:
        if self._runs:
            run, self._runs, self._sieve[:] = _merged_runs(self._runs), [], False
            self._write(Extent(first, first + BLOCK, run.earliest, run.latest, 0), [run.entries])

    def _merge_generations(self, stop: int) -> None:
        # The newest blocks stay small and apart, since every batch looks for its duplicates there.
        settled = (stop - GENERATION // 4) // GENERATION
        for generation in {file.extent.first // GENERATION for file in self._files}:
            parts = [file for file in self._files if file.extent.first // GENERATION == generation]
            if generation < settled and len(parts) > 1:
                first, stops, earliest, latest, _ = zip(*(part.extent for part in parts), strict=True)
                bounds = ((np.uint64(top << 58), np.uint64(((top + 1) << 58) - 1)) for top in range(64))
                slices = (_merged([part.read(low, high) for part in parts]) for low, high in bounds)
                self._write(Extent(min(first), max(stops), min(earliest), max(latest), 0), slices)
                self._drop(parts)

    def _write(self, extent: Extent, slices: Iterable[Hashes]) -> None:
        path = self._path(extent)
        with path.open("wb") as file:
            for entries in slices:
                file.write(entries.data)
        checksum, fences = _survey(path)
        self._files.append(_File(path, extent._replace(checksum=checksum), fences))

    def _verified(self, extent: Extent) -> _File | None:
        path = self._path(extent)
        checksum, fences = _survey(path) if path.exists() else (None, np.empty(0, np.uint64))
        return _File(path, extent, fences) if checksum == extent.checksum else None

    def _drop(self, files: list[_File]) -> None:
        for file in files:
            file.path.unlink()
        self._files = [file for file in self._files if all(file is not dropped for dropped in files)]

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


def _survey(path: Path) -> tuple[int, Hashes]:
    checksum, fences = 0, [np.empty(0, np.uint64)]
    with path.open("rb") as file:
        while chunk := file.read(8 * _PAGE * _PAGES_AT_ONCE):
            checksum = crc32c(chunk, checksum)
            fences.append(np.frombuffer(chunk, np.uint64, len(chunk) // 8)[::_PAGE].copy())
    return checksum, np.concatenate(fences)


def _matches(entries: Hashes, keys: Hashes, some_seq: int) -> Integers:
    starts = np.searchsorted(entries, keys)
    hit = entries[np.minimum(starts, len(entries) - 1)] & ~_SEQ_MASK == keys
    starts, first = np.unique(starts[hit], return_index=True)
    stops = np.searchsorted(entries, keys[hit][first] | _SEQ_MASK, "right")
    within = (entries[ranges(starts, stops)] & _SEQ_MASK).astype(np.int64)
    return within + some_seq // GENERATION * GENERATION

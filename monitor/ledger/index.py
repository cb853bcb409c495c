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
from numpy.typing import NDArray

from monitor.ledger.store import Connection

Hashes = NDArray[np.uint64]
Integers = NDArray[np.int64]

BLOCK = 1 << 22  # rows in a new file
GENERATION = 1 << 26  # rows in a merged file
_SEQ_MASK = np.uint64(GENERATION - 1)
_PAGE = 512  # entries
_PAGES_AT_ONCE = 4096
_NONE: Integers = np.empty(0, np.int64)


class Extent(NamedTuple):
    """What the ledger remembers of a file."""

    first: int  # seq
    stop: int
    earliest: int  # time
    latest: int
    checksum: int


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
        pages = np.unique(_ranges(first, np.searchsorted(self.fences, keys | _SEQ_MASK, "right")))
        with self.path.open("rb") as file:
            descriptor, size = file.fileno(), 8 * _PAGE
            for start in range(0, len(pages), _PAGES_AT_ONCE):
                places = (pages[start : start + _PAGES_AT_ONCE] * size).tolist()
                read = b"".join([os.pread(descriptor, size, place) for place in places])
                yield _matches(np.frombuffer(read, np.uint64), keys, self.extent.first)


class IdIndex:
    def __init__(self, db: Connection, table: str, folder: Path, extents: list[list[int]], stop: int) -> None:
        self._db, self._table, self._folder = db, table, folder
        self.stop = stop  # the next seq
        self._files = [file for extent in extents if (file := self._verified(Extent(*extent)))]
        folder.mkdir(exist_ok=True)
        for path in set(folder.glob(f"{table}-*")) - {file.path for file in self._files}:
            path.unlink()
        [(oldest,)] = db.execute(f"SELECT coalesce(min(seq), {stop}) FROM {table}").fetchall()
        for first in range(oldest // BLOCK * BLOCK, stop // BLOCK * BLOCK, BLOCK):
            if not any(file.extent.first <= first < file.extent.stop for file in self._files):
                self._seal(first, self._stored_entries(first))
        self._recent = [self._stored_entries(stop // BLOCK * BLOCK)]  # sorted arrays, largest first

    @property
    def extents(self) -> list[Extent]:
        return [file.extent for file in self._files]

    def add(self, hashes: Hashes) -> None:
        """Takes the rows that were just stored from `stop` on."""
        while len(hashes):
            room = BLOCK - self.stop % BLOCK
            taken, hashes = hashes[:room], hashes[room:]
            self._recent.append(_entries(taken, np.arange(self.stop, self.stop + len(taken))))
            self.stop += len(taken)
            full = len(taken) == room
            while len(self._recent) > 1 and (full or len(self._recent[-2]) < 3 * len(self._recent[-1])):
                self._recent[-2:] = [_merged(self._recent[-2:])]
            if full:
                self._seal(self.stop - BLOCK, self._recent.pop())
                self._merge_generations()

    def find(self, hashes: Hashes, near: tuple[Integers, int] | None = None) -> Integers:
        """Sorted seqs: every row with one of the hashes, and rarely another.

        With `near`, a time for each hash and a distance, rows further away than that may be left out.
        """
        keys = np.sort(hashes & ~_SEQ_MASK)
        found = [_NONE, *(_matches(entries, keys, self.stop) for entries in self._recent)]
        for file in self._files:
            if near is not None:
                times, reach = near
                close = (times >= file.extent.earliest - reach) & (times <= file.extent.latest + reach)
                keys = np.sort(hashes[close] & ~_SEQ_MASK)
            if len(keys):
                found.extend(file.find(keys))
        return np.unique(np.concatenate(found))

    def expire(self, through: int) -> None:
        self._drop([file for file in self._files if file.extent.latest <= through])

    def _stored_entries(self, first: int) -> Hashes:
        query = f"SELECT id_high, seq FROM {self._table} WHERE seq >= {first} AND seq < {first + BLOCK}"
        rows = self._db.sql(query).to_arrow_table()
        return _entries(rows["id_high"].to_numpy(), rows["seq"].to_numpy())

    def _seal(self, first: int, entries: Hashes) -> None:
        query = (
            f"SELECT min(time), max(time) FROM {self._table} WHERE seq >= {first} AND seq < {first + BLOCK}"
        )
        [(earliest, latest)] = self._db.execute(query).fetchall()
        if earliest is not None:
            self._write(Extent(first, first + BLOCK, earliest, latest, 0), [entries])

    def _merge_generations(self) -> None:
        # The newest blocks stay small and apart, since every batch looks for its duplicates there.
        settled = (self.stop - GENERATION // 4) // GENERATION
        for generation in {file.extent.first // GENERATION for file in self._files}:
            parts = [file for file in self._files if file.extent.first // GENERATION == generation]
            if generation < settled and len(parts) > 1:
                first, stop, earliest, latest, _ = zip(*(part.extent for part in parts), strict=True)
                bounds = ((np.uint64(top << 58), np.uint64(((top + 1) << 58) - 1)) for top in range(64))
                slices = (_merged([part.read(low, high) for part in parts]) for low, high in bounds)
                self._write(Extent(min(first), max(stop), min(earliest), max(latest), 0), slices)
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
        return self._folder / f"{self._table}-{extent.first}-{extent.stop}"


def _entries(hashes: Hashes, seqs: Integers) -> Hashes:
    entries = (hashes & ~_SEQ_MASK) | (seqs.view(np.uint64) & _SEQ_MASK)
    entries.sort()
    return entries


def _merged(parts: list[Hashes]) -> Hashes:
    entries = np.concatenate(parts)
    entries.sort()
    return entries


def _survey(path: Path) -> tuple[int, Hashes]:
    checksum, fences = 0, [np.empty(0, np.uint64)]
    with path.open("rb") as file:
        while chunk := file.read(8 * _PAGE * _PAGES_AT_ONCE):
            checksum = crc32c(chunk, checksum)
            fences.append(np.frombuffer(chunk, np.uint64, len(chunk) // 8)[::_PAGE].copy())
    return checksum, np.concatenate(fences)


def _matches(entries: Hashes, keys: Hashes, some_seq: int) -> Integers:
    if not len(entries):
        return _NONE
    starts = np.searchsorted(entries, keys)
    hit = entries[np.minimum(starts, len(entries) - 1)] & ~_SEQ_MASK == keys
    starts, first = np.unique(starts[hit], return_index=True)
    stops = np.searchsorted(entries, keys[hit][first] | _SEQ_MASK, "right")
    return (entries[_ranges(starts, stops)] & _SEQ_MASK).astype(
        np.int64
    ) + some_seq // GENERATION * GENERATION


def _ranges(starts: Integers, stops: Integers) -> Integers:
    """Every whole number from each start up to its stop."""
    lengths = np.maximum(stops - starts, 0)
    offsets: Integers = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return offsets + np.arange(len(offsets))

"""A sorted file of index entries, of which a look-up reads one page a key.

An entry is 38 bits of an id's hash above 26 bits of its row's `seq`.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from crc32c import crc32c

from monitor.arrays import Hashes, Integers, ranges
from monitor.ledger.storage.slab import will_read

GENERATION = 1 << 26  # rows among which those bits tell the `seq`
_PAGE = 512  # entries
_PAGES_AT_ONCE = 1024


class Extent(NamedTuple):
    """What the ledger remembers of a file."""

    first: int  # seq
    stop: int
    earliest: int  # time
    latest: int
    checksum: int = 0


@dataclass(frozen=True, eq=False)
class IndexFile:
    path: Path
    extent: Extent
    fences: Hashes  # the first entry of each page

    @classmethod
    def read(cls, path: Path, extent: Extent) -> Self:
        """Its extent has the checksum of what is there now."""
        checksum, fences = 0, [np.empty(0, np.uint64)]
        with path.open("rb") as file:
            while chunk := file.read(8 * _PAGE * _PAGES_AT_ONCE):
                checksum = crc32c(chunk, checksum)
                fences.append(np.frombuffer(chunk, np.uint64, len(chunk) // 8)[::_PAGE].copy())
        return cls(path, extent._replace(checksum=checksum), np.concatenate(fences))

    @classmethod
    def write(cls, path: Path, extent: Extent, slices: Iterable[Hashes]) -> Self:
        with path.open("wb") as file:
            for entries in slices:
                file.write(entries.data)
        return cls.read(path, extent)

    def between(self, low: np.uint64, high: np.uint64) -> Hashes:
        first, last = np.searchsorted(self.fences, np.array([low, high]), "right")
        start = max(first - 1, 0) * _PAGE
        entries = np.fromfile(self.path, np.uint64, count=last * _PAGE - start, offset=8 * start)
        return entries[np.searchsorted(entries, low) : np.searchsorted(entries, high, "right")]

    def find(self, keys: Hashes) -> Iterator[Integers]:
        first = np.maximum(np.searchsorted(self.fences, keys) - 1, 0)
        pages = np.unique(ranges(first, np.searchsorted(self.fences, _last_entries(keys), "right")))
        with self.path.open("rb") as file:
            descriptor, size = file.fileno(), 8 * _PAGE
            for start in range(0, len(pages), _PAGES_AT_ONCE):
                places = (pages[start : start + _PAGES_AT_ONCE] * size).tolist()
                if 8 * len(pages) < len(self.fences):  # else the kernel reads ahead by itself
                    will_read(descriptor, ((place, size) for place in places))
                entries = np.frombuffer(
                    b"".join([os.pread(descriptor, size, at) for at in places]), np.uint64
                )
                low, high = (
                    np.searchsorted(keys, keys_of(entries[0])),
                    np.searchsorted(keys, entries[-1], "right"),
                )
                yield matches(entries, keys[low:high], self.extent.first)


def keys_of(hashes: Hashes) -> Hashes:
    return hashes & ~np.uint64(GENERATION - 1)


def entries_of(hashes: Hashes, seqs: Integers) -> Hashes:
    return keys_of(hashes) | (seqs & (GENERATION - 1)).view(np.uint64)


def matches(entries: Hashes, keys: Hashes, some_seq: int) -> Integers:
    """The seqs of the keys' entries, which are all of the generation of `some_seq`."""
    starts = np.searchsorted(entries, keys)
    hit = keys_of(entries[np.minimum(starts, len(entries) - 1)]) == keys
    starts, first = np.unique(starts[hit], return_index=True)
    stops = np.searchsorted(entries, _last_entries(keys[hit][first]), "right")
    within = entries[ranges(starts, stops)].view(np.int64) & (GENERATION - 1)
    return within + some_seq // GENERATION * GENERATION


def _last_entries(keys: Hashes) -> Hashes:
    return keys | np.uint64(GENERATION - 1)

"""One file of rows, which never changes once it is written.

Rows have one width and lie end to end in pages, so any one is a single read away. A head in Arrow's format
comes first: how each column is packed, the names of the text columns, and each page's times and checksum.
"""

import json
import os
import sys
from collections.abc import Collection, Iterable
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from crc32c import crc32c

from monitor.arrays import Integers
from monitor.ledger.columns import NO_NAME, ZERO, Columns
from monitor.ledger.storage.database import damaged
from monitor.ledger.storage.packing import Packing, packed

PAGE = 256  # rows
_WORD = 8  # bytes; a code of any width is read and written as a whole word
_AT_ONCE = 8192  # rows that are laid out while they stay in the processor's cache


class Seal(NamedTuple):
    """What it takes to open a file, and to trust it."""

    size: int
    head_size: int
    checksum: int  # of the head


def write(path: Path, rows: Columns) -> Seal:
    packings, codes = zip(*map(packed, rows.arrays.values()), strict=True)
    *offsets, width = accumulate((packing.width for packing in packings), initial=0)
    body, scratch = np.empty(rows.rows * width, np.uint8), np.empty((_AT_ONCE, width + _WORD), np.uint8)
    for start in range(0, rows.rows if width else 0, _AT_ONCE):
        laid = scratch[: rows.rows - start]
        for packing, offset, own in zip(packings, offsets, codes, strict=True):
            if packing.width:  # in order, since each word spills over into the next column
                laid[:, offset : offset + _WORD].view(np.uint64)[:, 0] = own[start : start + _AT_ONCE]
        body.view(f"V{width}")[start : start + _AT_ONCE] = laid[:, :width].view(f"V{width}")[:, 0]
    starts, data = np.arange(0, rows.rows, PAGE), body.data
    pages = (data[start : start + PAGE * width] for start in (starts * width).tolist())
    lists = {
        "layout": pa.array([json.dumps(dict(zip(rows.arrays, packings, strict=True)))]),
        "earliest": pa.array(np.minimum.reduceat(rows.full("time"), starts)),
        "latest": pa.array(np.maximum.reduceat(rows.full("time"), starts)),
        # Each runs on from the one before, so any stretch of pages is checked in one call.
        "checksums": pa.array(
            accumulate(pages, lambda before, page: crc32c(page, before), initial=0), pa.uint32()
        ),
        **{f"names:{name}": names for name, names in rows.names.items()},
    }
    head = _serialised(lists)
    with path.open("wb") as file:
        file.write(head)
        file.write(data)
    return Seal(len(head) + len(body), len(head), crc32c(head))


class SlabFile:
    """Every byte that it reads is checked. Unless the file has a column `seq`, its rows are `seqs`."""

    def __init__(self, path: Path, seal: Seal, seqs: range) -> None:
        self._path, self._body_at, self._seqs = path, seal.head_size, seqs
        with path.open("rb", buffering=0) as file:
            head = file.read(seal.head_size)
        self._check(crc32c(head) == seal.checksum)
        batch = pa.ipc.open_stream(head).read_next_batch()
        self._head = {
            name: lists.values for name, lists in zip(batch.schema.names, batch.columns, strict=True)
        }
        self._packings = {
            name: Packing(*its) for name, its in json.loads(self._head["layout"][0].as_py()).items()
        }
        *offsets, self._width = accumulate((its.width for its in self._packings.values()), initial=0)
        self._offsets = dict(zip(self._packings, offsets, strict=True))

    def during(self, start: int, end: int, wanted: Collection[str] | None) -> Columns:
        """The pages that may hold a row with `start < time <= end`."""
        earliest, latest = (self._head[name].to_numpy() for name in ("earliest", "latest"))
        return self._columns(np.flatnonzero((latest > start) & (earliest <= end)), slice(None), wanted)

    def take(self, seqs: Integers, wanted: Collection[str] | None) -> Columns:
        """From a file whose rows are in order of `seq`."""
        places = seqs - self._seqs.start
        pages, page = np.unique(places // PAGE, return_inverse=True)
        return self._columns(pages, page * PAGE + places % PAGE, wanted)

    def _columns(self, pages: Integers, chosen: Integers | slice, wanted: Collection[str] | None) -> Columns:
        """With None, all that the file has. A column that it lacks is text, and null."""
        rows, data = int(np.minimum(PAGE, len(self._seqs) - pages * PAGE).sum()), None
        found = Columns(rows if isinstance(chosen, slice) else len(chosen), {})
        for name in {"seq", *self._packings} if wanted is None else wanted:
            if packing := self._packings.get(name):
                words = np.zeros(1, np.uint64)
                if packing.width and rows:
                    data = data or self._read(pages)
                    words = np.ndarray(rows, np.uint64, data, self._offsets[name], (self._width,))[chosen]
                found.arrays[name] = packing.unpacked(words)
                if f"names:{name}" in self._head:
                    found.names[name] = self._head[f"names:{name}"]
            elif name == "seq":
                seqs = (self._seqs.start + pages * PAGE)[:, None] + np.arange(PAGE)
                found.arrays[name] = seqs.ravel()[:rows][chosen]
            else:
                found.arrays[name], found.names[name] = ZERO, NO_NAME
        return found

    def _read(self, pages: Integers) -> memoryview:
        checksums, size = self._head["checksums"].to_numpy(), PAGE * self._width
        firsts, stops = pages[np.diff(pages, prepend=-2) != 1], pages[np.diff(pages, append=-1) != 1] + 1
        lengths = np.minimum(stops * size, len(self._seqs) * self._width) - firsts * size
        data, at = np.empty(len(pages) * size + _WORD, np.uint8).data, 0
        runs = (self._body_at + firsts * size, lengths, checksums[firsts], checksums[stops])
        with self._path.open("rb", buffering=0) as file:
            if len(firsts) > 1:
                will_read(file.fileno(), zip(runs[0].tolist(), lengths.tolist(), strict=True))
            for place, length, before, after in zip(*(each.tolist() for each in runs), strict=True):
                run = data[at : (at := at + length)]
                self._check(os.preadv(file.fileno(), [run], place) == length and crc32c(run, before) == after)
        return data

    def _check(self, sound: bool) -> None:
        if not sound:
            raise damaged(self._path, "its checksum is wrong", self._path.parent.parent)


def will_read(descriptor: int, stretches: Iterable[tuple[int, int]]) -> None:
    """A disk serves scattered pages five times as fast when it is asked for all at once."""
    if sys.platform == "linux":
        for place, length in stretches:
            os.posix_fadvise(descriptor, place, length, os.POSIX_FADV_WILLNEED)


def _serialised(lists: dict[str, pa.Array]) -> pa.Buffer:
    head = pa.record_batch(
        {name: pa.ListArray.from_arrays([0, len(its)], its) for name, its in lists.items()}
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, head.schema) as stream:
        stream.write_batch(head)
    return sink.getvalue()

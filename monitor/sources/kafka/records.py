"""Kafka's record batches (message format 2), split into columns of offsets and values."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from crc32c import crc32c
from kafka.codec import snappy_decode
from kafka.errors import CorruptRecordError, UnsupportedForMessageFormatError
from kafka.record.util import decode_varint
from numpy.typing import NDArray

from monitor.arrays import Integers
from monitor.sources.kafka.octets import slices, varints

_HEADER = np.dtype(
    [
        ("base_offset", ">i8"),
        ("length", ">i4"),
        ("epoch", ">i4"),
        ("magic", "i1"),
        ("crc", ">u4"),
        ("attributes", ">i2"),
        ("last_delta", ">i4"),
        ("timestamps", "V16"),
        ("producer", ">i8"),
        ("sequence", "V6"),
        ("count", ">i4"),
    ]
)
_UNCOUNTED, _MAGIC_AT, _CHECKED_FROM = 12, 16, 21  # places in the header
_CODEC, _TRANSACTIONAL, _CONTROL = 0x07, 0x10, 0x20  # bits of `attributes`
_STREAMED_CODECS = {1: "gzip", 3: "lz4", 4: "zstd"}
_SNAPPY = 2
_PIECE_BYTES = 4 * 2**20
# By its first two bytes: the size of a record whose length fits in them, and else 0.
_SHORT_RECORDS = [
    [1 + (low >> 1)] * 256
    if low < 0x80
    else [(low >> 1) + (high << 6) - 62 for high in range(0x80)] + [0] * 0x80
    for low in range(256)
]


@dataclass(frozen=True)
class Cursor:
    """Where to carry on in a partition. The leader epoch lets the broker notice a log that was cut back."""

    offset: int
    epoch: int = -1


@dataclass(frozen=True)
class Messages:
    """Consecutive messages of one partition; none where only markers and aborted ones were passed."""

    offsets: Integers
    values: pa.Array  # binary; null for a tombstone
    next: Cursor


def split(fetched: bytes, wanted: range, aborted: Sequence[Any], largest: int) -> Iterator[Messages]:
    """The committed messages of one fetch, a few megabytes at a time however well they were compressed.

    `wanted` stops at a batch boundary. A value over `largest` bytes may come cut short, but still over it.
    """
    bounds = _batch_bounds(fetched)
    if len(bounds) == 1:
        return
    octets = np.frombuffer(fetched, np.uint8)
    if (octets[bounds[:-1] + _MAGIC_AT] != 2).any():
        raise UnsupportedForMessageFormatError()
    header_bytes = np.lib.stride_tricks.sliding_window_view(octets, _HEADER.itemsize)[bounds[:-1]]
    headers: NDArray[Any] = header_bytes.view(_HEADER)[:, 0]
    headers = headers[headers["base_offset"] < wanted.stop]
    if not len(headers):
        return
    starts, ends = bounds[: len(headers)], bounds[1 : len(headers) + 1]
    spans = map(slice, (starts + _CHECKED_FROM).tolist(), ends.tolist())
    checked = map(memoryview(fetched).__getitem__, spans)
    if list(map(crc32c, checked)) != headers["crc"].tolist():
        raise CorruptRecordError()
    last = headers[-1]
    end = Cursor(int(last["base_offset"]) + int(last["last_delta"]) + 1, int(last["epoch"]))

    keep = _committed(headers, aborted) & (headers["count"] > 0)
    headers, starts, ends = headers[keep], starts[keep] + _HEADER.itemsize, ends[keep]
    codecs = headers["attributes"] & _CODEC
    for first, stop in pairwise([*np.flatnonzero(np.diff(codecs, prepend=-1)), len(codecs)]):
        run = headers[first:stop]
        records_through = np.cumsum(run["count"])
        done = 0
        stream = _inflated(slices(fetched, starts[first:stop], ends[first:stop]), codecs[first])
        for deltas, values in _records(stream, max(_PIECE_BYTES, 2 * largest)):
            batch = np.searchsorted(records_through, np.arange(done, done + len(deltas)), side="right")
            done += len(deltas)
            offsets = run["base_offset"][batch] + deltas
            skipped = int(np.searchsorted(offsets, wanted.start))
            if skipped < len(offsets):
                cursor = Cursor(int(offsets[-1]) + 1, int(run["epoch"][batch[-1]]))
                yield Messages(offsets[skipped:], values[skipped:], cursor)
    # A batch keeps its last offset even when compaction has taken its last records.
    if end.offset > wanted.start:
        yield Messages(np.empty(0, np.int64), pa.array([], pa.binary()), end)


def _batch_bounds(fetched: bytes) -> Integers:
    """Where the whole batches begin and end: a broker cuts the last one off at the fetch size."""
    length_at = struct.Struct(">8xI").unpack_from
    bounds, at, size = [0], 0, len(fetched)
    while at + _UNCOUNTED <= size and (at := at + _UNCOUNTED + length_at(fetched, at)[0]) <= size:
        bounds.append(at)
    return np.array(bounds)


def _committed(headers: NDArray[Any], aborted: Sequence[Any]) -> NDArray[np.bool_]:
    """Which batches hold data: neither a transaction's end marker nor part of an aborted one."""
    offsets, producers = headers["base_offset"], headers["producer"]
    marker = headers["attributes"] & _CONTROL != 0
    transactional = headers["attributes"] & _TRANSACTIONAL != 0
    keep: NDArray[np.bool_] = ~marker
    for producer in {transaction.producer_id for transaction in aborted}:
        own = np.flatnonzero(transactional & (producers == producer))
        firsts = np.sort([each.first_offset for each in aborted if each.producer_id == producer])
        # A batch is aborted if no marker of its producer stands between it and the start of an abort.
        markers = offsets[own[marker[own]]]
        latest = np.searchsorted(firsts, offsets[own], side="right") - 1
        ended = np.searchsorted(markers, offsets[own]) > np.searchsorted(markers, firsts[latest])
        keep[own] &= (latest < 0) | ended
    return keep


def _inflated(payloads: pa.Array, codec: int) -> pa.NativeFile:
    """The records of many batches as one stream, so that small batches cost no call each."""
    if codec == _SNAPPY:
        return pa.BufferReader(b"".join(map(snappy_decode, payloads.to_pylist())))
    joined = pa.BufferReader(payloads.buffers()[2])
    return pa.CompressedInputStream(joined, _STREAMED_CODECS[codec]) if codec else joined


def _records(stream: pa.NativeFile, piece: int) -> Iterator[tuple[Integers, pa.Array]]:
    """The offset deltas and values of the records in each piece of the stream."""
    rest = b""
    while data := rest + stream.read(piece - len(rest)):
        starts, end = _record_starts(data)
        if not len(starts):  # one record outgrows a piece: keep its beginning and let the remainder go by
            length, at = decode_varint(data, 0)
            for left in range(at + length - len(data), 0, -piece):
                stream.read(min(left, piece))
            starts, end = np.zeros(1, np.int64), len(data)
            yield _fields(data, starts)[0], pa.array([data])
        else:
            deltas, value_starts, lengths = _fields(data, starts)
            yield deltas, slices(data, value_starts, value_starts + lengths.clip(0), missing=lengths < 0)
        rest = data[end:]


def _record_starts(data: bytes) -> tuple[Integers, int]:
    """Where the whole records start, and where the last of them ends."""
    starts = np.fromiter(_hops(data), np.int64)
    starts = starts[starts <= len(data)]
    return starts[:-1], int(starts[-1])


def _hops(data: bytes) -> Iterator[int]:
    """From length to length: the one step that cannot be done by column."""
    at, sizes = 0, _SHORT_RECORDS
    with suppress(IndexError):
        while True:
            yield at
            if size := sizes[data[at]][data[at + 1]]:
                at += size
            else:
                length, at = decode_varint(data, at)
                at += length


def _fields(data: bytes, starts: Integers) -> tuple[Integers, Integers, Integers]:
    """Each record's offset delta, and where its value starts and how long it is (-1 for none)."""
    octets = np.frombuffer(data, np.uint8)
    _, at = varints(octets, starts)
    _, at = varints(octets, at + 1)  # the timestamp, after one byte of attributes
    deltas, at = varints(octets, at)
    key_lengths, at = varints(octets, at)
    # Only a record that is cut short can have a key that ends outside the data.
    lengths, at = varints(octets, np.where(at + key_lengths < len(data) - 1, at + key_lengths.clip(0), 0))
    return deltas, at, lengths

"""Reading at many places of a buffer at once. Kafka's records and Avro write numbers and bytes alike."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.arrays import Flags, Integers

Octets = NDArray[np.uint8]


def varints(octets: Octets, at: Integers) -> tuple[Integers, Integers]:
    """The zigzag numbers at these places, and the places after them."""
    octet = octets.take(at, mode="clip")
    numbers, at = (octet & 0x7F).astype(np.int64), at + 1
    for shift in range(7, 70, 7):
        if not (going := octet > 0x7F).any():
            break
        octet = octets.take(at, mode="clip") * going
        numbers |= (octet & 0x7F).astype(np.int64) << shift
        at += going
    return (numbers.view(np.uint64) >> 1).view(np.int64) ^ -(numbers & 1), at


def slices(data: Any, starts: Integers, ends: Integers, missing: Flags | None = None) -> pa.Array:
    """These parts of a buffer, copied into one array."""
    cuts = np.zeros(2 * len(starts) + 1, np.int32)
    cuts[1::2], cuts[2::2] = starts, ends
    gaps_and_parts = pa.Array.from_buffers(
        pa.binary(), len(cuts) - 1, [None, *map(pa.py_buffer, (cuts, data))]
    )
    mask = missing if missing is not None and missing.any() else None
    return gaps_and_parts.take(pa.array(np.arange(1, len(cuts), 2), mask=mask))

"""MurmurHash3 (x64, 128 bits, seed 0) of a whole column at once.

Stored ids depend on it, so it can never change. DuckDB's only stable hashes take six times as long.
"""

import numpy as np
import pyarrow as pa

from monitor.arrays import Hashes
from monitor.events.arrow import contents

_AT_ONCE = 16_384  # rows whose arrays stay in the processor's cache
_BLOCK = 16  # bytes
_FACTORS = (0x87C37B91114253D5, 0x4CF5AD432745937F)
_LOW_BYTES = np.array([256 ** min(max(count, 0), 8) - 1 for count in range(-8, _BLOCK)], np.uint64)


def murmur3(text: pa.Array) -> tuple[Hashes, Hashes]:
    """The first and second half of each hash."""
    first, second = np.zeros((2, len(text)), np.uint64)
    for start in range(0, len(text), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        _hash_into(first[rows], second[rows], text[rows])
    return first, second


def _hash_into(first: Hashes, second: Hashes, text: pa.Array) -> None:
    data, edges = contents(text)
    padded = np.concatenate([data, np.zeros(_BLOCK, np.uint8)])
    words = np.ndarray(len(data) + 9, "<u8", padded, strides=(1,))  # one at every byte
    starts, lengths = edges[:-1], np.diff(edges)
    for done in range(0, lengths.max() // _BLOCK * _BLOCK, _BLOCK):
        longer = lengths >= done + _BLOCK
        rows = slice(None) if longer.all() else np.flatnonzero(longer)
        at = starts[rows] + done
        one = (_rotated(first[rows] ^ _mixed(words[at], 0), 27) + second[rows]) * 5 + 0x52DCE729
        second[rows] = (_rotated(second[rows] ^ _mixed(words[at + 8], 1), 31) + one) * 5 + 0x38495AB5
        first[rows] = one
    left = lengths & (_BLOCK - 1)
    at = edges[1:] - left
    first ^= _mixed(words[at] & _LOW_BYTES[left + 8], 0) ^ lengths.view(np.uint64)
    second ^= _mixed(words[at + 8] & _LOW_BYTES[left], 1) ^ lengths.view(np.uint64)
    first += second
    second += first
    for half in (first, second):
        for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
            half ^= half >> 33
            half *= factor
        half ^= half >> 33
    first += second
    second += first


def _mixed(words: Hashes, half: int) -> Hashes:
    return _rotated(words * _FACTORS[half], 31 + 2 * half) * _FACTORS[1 - half]


def _rotated(words: Hashes, bits: int) -> Hashes:
    return (words << np.uint64(bits)) | (words >> np.uint64(64 - bits))

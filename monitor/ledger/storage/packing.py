"""A column as whole numbers of as few bytes as hold it exactly."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Hashes
from monitor.ledger.columns import Array

_DIVISORS = (1, 10**6)  # for whole numbers; for amounts and rounded scores
_SAMPLE = 256


class Packing(NamedTuple):
    """A value is `(base + step * code) / divisor`, modulo 2**64. With no divisor, those are its very bits."""

    dtype: str
    width: int  # bytes of a code; 0 for a constant
    base: int
    step: int
    divisor: int | None
    missing: int | None  # the code of NaN, where there is a divisor

    def unpacked(self, words: Hashes) -> Array:
        """Each word has a code in its low bytes."""
        codes = words & np.uint64(256**self.width - 1)
        missing = None if self.missing is None else codes == self.missing
        if self.step != 1:
            codes *= np.uint64(self.step)
        if self.base:
            codes += np.uint64(self.base % 2**64)
        if self.divisor is None:
            return codes.view(self.dtype) if np.dtype(self.dtype).itemsize == 8 else codes.astype(self.dtype)
        values = codes.view(np.int64) / self.divisor
        if missing is not None:
            values[missing] = np.nan
        return values


def packed(values: Array) -> tuple[Packing, Hashes]:
    """How to read the column, and its codes."""
    numbers, divisor = _whole_numbers(values)
    base, top = int(numbers.min()), int(numbers.max())
    codes = (numbers - base).view(np.uint64)
    step = int(np.gcd.reduce(np.append(codes[:_SAMPLE], codes[:: len(codes) // _SAMPLE + 1]))) or 1
    if step > 1:
        fewer = codes // np.uint64(step)
        step, codes = (step, fewer) if (fewer * np.uint64(step) == codes).all() else (1, codes)
    top, no_value = (top - base) // step, None
    if len(codes) < len(values):
        top = no_value = top + 1
        known_codes, codes = codes, np.full(len(values), no_value, np.uint64)
        codes[~np.isnan(values)] = known_codes
    return Packing(values.dtype.str, -(-top.bit_length() // 8), base, step, divisor, no_value), codes


def _whole_numbers(values: Array) -> tuple[Array, int | None]:
    """With a divisor, NaN is left out."""
    if values.dtype.kind == "f":
        missing = np.isnan(values)
        known = values[~missing] if missing.any() else values
        for divisor in _DIVISORS if len(known) else ():
            if (
                _scaled(known[:_SAMPLE], divisor) is not None
                and (numbers := _scaled(known, divisor)) is not None
            ):
                return numbers, divisor
    return values.view(np.int64) if values.itemsize == 8 else values.astype(np.int64), None


def _scaled(values: Array, divisor: int) -> Array | None:
    """None unless dividing gives back every value."""
    if max(-values.min(), values.max()) >= 2**53 / divisor:
        return None
    numbers = np.rint(values * divisor)
    return numbers.astype(np.int64) if (numbers / divisor == values).all() else None

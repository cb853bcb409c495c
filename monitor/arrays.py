"""The kinds of numpy array that every layer passes around."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Hashes = NDArray[np.uint64]
Integers = NDArray[np.int64]


def ranges(starts: Integers, stops: Integers) -> Integers:
    """Every whole number from each start up to its stop."""
    lengths = np.maximum(stops - starts, 0)
    offsets: Integers = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return offsets + np.arange(len(offsets))

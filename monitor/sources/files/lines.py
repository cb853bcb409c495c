"""A text file as blocks of lines, in bounded memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

_BLOCK_BYTES = 8 << 20


def line_blocks(path: Path, longest: int) -> Iterator[pa.Array]:
    """Each line with its ending. A line beyond `longest` may be cut, yet stays beyond it."""
    with path.open("rb") as file:
        gzipped = file.read(2) == b"\x1f\x8b"
    with pa.input_stream(str(path), compression="gzip" if gzipped else None) as stream:
        block = stream.read(_BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf")
        ending = b"\r" if b"\r" in block and b"\n" not in block else b"\n"
        while more := stream.read(_BLOCK_BYTES):
            end = block.rfind(ending) + 1
            if end:
                yield _lines(memoryview(block)[:end], ending)
            block = block[end : end + longest + 1] + more
        if block:
            yield _lines(memoryview(block if block.endswith(ending) else block + ending), ending)


def _lines(block: memoryview, ending: bytes) -> pa.Array:
    edges = np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == ord(ending)) + 1).astype(np.int32)
    return pa.Array.from_buffers(
        pa.binary(), len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(block)]
    )

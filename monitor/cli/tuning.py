"""Settings of the whole process, which must come before numpy and Arrow are imported."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # options of glibc's `mallopt`


def tune() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our products are small, and idle threads spin
    if platform.libc_ver()[0] == "glibc":
        # Each batch frees what the next one needs. One heap that keeps it spares the kernel a fifth of our
        # time in clearing pages, and is smaller than a heap for each library and thread.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        for option, value in ((_TRIM_THRESHOLD, 256 << 20), (_MMAP_THRESHOLD, 32 << 20), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)

"""Spreading work on large arrays over the cores; numpy lets go of the interpreter meanwhile."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

CORES = min(os.cpu_count() or 1, 4)  # that are put to work; each holds some tens of megabytes
_POOL = ThreadPoolExecutor(CORES, "arrays")

_Result = TypeVar("_Result")


def in_parallel(tasks: Sequence[Callable[[], _Result]]) -> Iterator[_Result]:
    """Their results in order, with only a few worked out ahead. A task must not call this itself."""
    if len(tasks) == 1:
        yield tasks[0]()
        return
    waiting: deque[Future[_Result]] = deque()
    for task in tasks:
        waiting.append(_POOL.submit(task))
        if len(waiting) > 2 * CORES:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


meanwhile = _POOL.submit

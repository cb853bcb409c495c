"""Spreading work on large arrays over the cores; numpy lets go of the interpreter meanwhile."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

CORES = min(os.cpu_count() or 1, 4)  # that are put to work; each holds some tens of megabytes
_POOL = ThreadPoolExecutor(CORES, "arrays")

_Result = TypeVar("_Result")


def in_parallel(tasks: Iterable[Callable[[], _Result]]) -> Iterator[_Result]:
    """Their results in order, with only a few worked out ahead. A task must not call this itself."""
    rest = iter(tasks)
    if len(first := list(islice(rest, 2))) == 1:
        yield first[0]()
        return
    waiting = deque(_POOL.submit(first.pop(0)) for _ in range(len(first)))
    try:
        for task in rest:
            waiting.append(_POOL.submit(task))
            if len(waiting) > 2 * CORES:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        # After a failure the caller may delete the files that a task is still using.
        wait([future for future in waiting if not future.cancel()])


meanwhile = _POOL.submit

"""Work done ahead, in a thread."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Semaphore, Thread
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


def one_ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """Makes each item while the caller is busy with the one before."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


class Ahead(Generic[_Item]):
    """Runs an endless iterable up to `most` items ahead. Gives all that are ready, or none after a second."""

    def __init__(self, items: Iterable[_Item], most: int, name: str) -> None:
        self._queue: SimpleQueue[_Item | Exception | None] = SimpleQueue()
        self._room = Semaphore(most)
        self._closed = False
        self._thread = Thread(target=self._work, args=(items,), name=name, daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[list[_Item]]:
        while not self._closed:
            yield self._ready()

    def close(self) -> None:
        self._closed = True
        self._room.release()
        self._queue.put(None)
        self._thread.join(5)

    def _ready(self) -> list[_Item]:
        ready: list[_Item] = []
        with suppress(Empty):
            while (item := self._queue.get(block=not ready, timeout=1)) is not None:
                if isinstance(item, Exception):
                    raise item
                ready.append(item)
        if ready:
            self._room.release(len(ready))
        return ready

    def _work(self, items: Iterable[_Item]) -> None:
        try:
            self._room.acquire()
            for item in items:
                self._queue.put(item)
                self._room.acquire()
                if self._closed:
                    return
        except Exception as error:
            self._queue.put(error)

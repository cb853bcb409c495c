"""Event time: the `now` that every window ends at."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from monitor.events.batch import Batch
from monitor.times import DAWN, HOUR

_WITNESSES = 3  # events it takes to bear out a large jump
_REMEMBERED = 200
_USUAL_GAPS = 50  # a jump is large beyond an hour, and beyond this many usual gaps between events


def borne_out(times: NDArray[np.int64]) -> int | None:
    """The newest time that is not a stray: one or two events that stand far ahead of all the others."""
    newest = _newest(times)
    if len(newest) < _WITNESSES:
        return int(newest[-1]) if len(newest) else None
    gaps = np.diff(np.unique(newest[:-1]))
    large = max(HOUR, _USUAL_GAPS * float(np.median(gaps))) if len(gaps) else HOUR
    last = newest[-_WITNESSES:]
    jumps = np.flatnonzero(np.diff(last) > large)
    return int(last[jumps[0]] if len(jumps) else last[-1])


def _newest(times: NDArray[np.int64]) -> NDArray[np.int64]:
    if len(times) > _REMEMBERED:
        times = np.partition(times, -_REMEMBERED)[-_REMEMBERED:]
    return np.sort(times)


@dataclass
class Clock:
    """Its fields are stored with each batch."""

    now: int | None = None
    newest: list[int] = field(default_factory=list)

    def advance(self, batch: Batch) -> None:
        read = [
            np.array(self.newest, np.int64),
            batch.scores["time"].to_numpy(),
            batch.labels["time"].to_numpy(),
        ]
        newest = _newest(np.concatenate(read))
        self.newest = newest.tolist()
        reached = batch.now if batch.now is not None else borne_out(newest)
        if reached is not None and batch.held_at > DAWN:
            reached = min(reached, batch.held_at)
            self.now = reached if self.now is None else max(self.now, reached)

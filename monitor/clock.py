"""Event time: the `now` that every window ends at."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.events.batch import Batch
from monitor.times import DAWN, HOUR

_WITNESSES = 3  # transactions it takes to bear out a large jump
_REMEMBERED = 100
_USUAL_GAPS = 50  # a jump is large beyond an hour, and beyond this many usual gaps between events


def borne_out(times: NDArray[np.int64]) -> int | None:
    """The newest time that is not a stray: one or two events that stand far ahead of all the others."""
    newest = np.sort(times)[-_REMEMBERED:]
    if len(newest) < _WITNESSES:
        return int(newest[-1]) if len(newest) else None
    gaps = np.diff(np.unique(newest[:-1]))
    large = max(HOUR, _USUAL_GAPS * int(np.sort(gaps)[(len(gaps) - 1) // 2])) if len(gaps) else HOUR
    last = newest[-_WITNESSES:]
    jumps = np.flatnonzero(np.diff(last) > large)
    return int(last[jumps[0]] if len(jumps) else last[-1])


@dataclass
class Clock:
    """Its fields are stored with each batch."""

    now: int | None = None
    # False for the first two events ever, of which either may be a stray: `now` can then still be corrected.
    settled: bool = False
    newest: list[list[int]] = field(default_factory=list)  # time and id, so that a repeat is no witness

    def advance(self, batch: Batch) -> None:
        seen = {*map(tuple, self.newest), *_newest(batch.scores), *_newest(batch.labels)}
        self.newest = [list(event) for event in sorted(seen)[-_REMEMBERED:]]
        times = np.array([time for time, _ in self.newest], np.int64)
        reached = batch.now if batch.now is not None else borne_out(times)
        if reached is None or batch.held_at == DAWN:
            return
        reached = min(reached, batch.held_at)
        self.now = max(self.now, reached) if self.settled and self.now is not None else reached
        self.settled |= batch.now is not None or len(times) >= _WITNESSES


def _newest(events: pa.Table) -> list[tuple[int, int]]:
    times, ids = events["time"].to_numpy(), events["id_high"].to_numpy()
    rows = np.argpartition(times, -_REMEMBERED)[-_REMEMBERED:] if len(times) > _REMEMBERED else slice(None)
    return list(zip(times[rows].tolist(), ids[rows].tolist(), strict=True))

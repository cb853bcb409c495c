"""A simulated stream as a source for the engine."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from monitor.config.settings import Config
from monitor.events.batch import Batch
from monitor.events.decoder import Decoder
from monitor.simulator.events import Events, daily_events
from monitor.simulator.stream import Stream
from monitor.sources.source import Reading
from monitor.times import DAWN, WEEK

_POSITION = "simulated"
_BATCH_ROWS = 250_000


class SimulatedSource:
    """Gives the events in time order, through `until` or else to the end of the stream.

    With `step`, a batch ends at each multiple of it, so that the figures can be read there.
    """

    def __init__(
        self, stream: Stream, config: Config, step: int | None = None, until: int | None = None
    ) -> None:
        self._stream = stream
        self._step = step
        self._end = stream.end if until is None else min(until, stream.end)
        self._scores = Decoder(config, None)
        self._feeds = {
            name: Decoder(config, feed) for name, feed in zip(stream.feeds, config.labels.feeds, strict=False)
        }
        self.progress = 0.0

    def batches(self, positions: Mapping[str, Any]) -> Iterator[Batch]:
        after = positions.get(_POSITION, DAWN)
        for events in self._parts(after) if after < self._end else ():
            yield self._decoded(events)
            self.progress = (events.through - self._stream.start) / (self._end - self._stream.start)
        self.progress = 1.0

    def reading(self) -> Reading:
        return Reading()

    def _parts(self, after: int) -> Iterator[Events]:
        done = max(after, self._stream.start)
        held: list[Events] = []
        for events in daily_events(self._stream, after):
            # The stream's last instant holds no event, so it is reached with the last day.
            reach = self._end if events.through + 1 >= self._stream.end else events.through
            while (stop := self._next_stop(done)) <= reach:
                part, events = events.split(stop)
                yield Events.joined([*held, part])
                held, done = [], stop
                if done == self._end:
                    return
            held.append(events)
            if sum(len(day.scores) for day in held) >= _BATCH_ROWS or reach - done >= 2 * WEEK:
                yield Events.joined(held)
                held, done = [], reach

    def _next_stop(self, done: int) -> int:
        return min((done // self._step + 1) * self._step, self._end) if self._step else self._end

    def _decoded(self, events: Events) -> Batch:
        scores = self._scores.columns(events.scores)
        labels = [decoder.columns(events.of_feed(name)) for name, decoder in self._feeds.items()]
        return Batch(
            scores=scores.events,
            labels=pa.concat_tables(feed.events for feed in labels),
            rejects=pa.concat_tables(feed.rejects(_place) for feed in (scores, *labels)),
            ignored_labels=sum(feed.ignored for feed in labels),
            positions={_POSITION: events.through},
            now=events.through,
        )


def _place(row: int) -> str:
    return f"simulated row {row}"

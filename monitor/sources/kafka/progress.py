"""How far each partition has been read, in offsets and in event time, and what was lost on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

from kafka import TopicPartition

from monitor.arrays import Integers
from monitor.events.batch import Gap
from monitor.sources.kafka.records import Cursor
from monitor.sources.kafka.rounds import Round
from monitor.times import DAWN, DUSK, wall_clock

_WITNESSES = 9  # a partition's time is the median of this many events, so one stray stamp cannot set it
_KEY = "kafka:"


@dataclass(frozen=True)
class _Loss:
    """A gap whose end is not known yet, since the partition has had no event after it."""

    cause: str
    start: int | None
    noticed_at: int
    told_through: int | None = None


class Progress:
    def __init__(self, feeds: Mapping[str, str], positions: Mapping[str, Any]) -> None:
        """`feeds` gives the feed's name for each topic."""
        self._feeds = feeds
        self.topic_ids: dict[str, str | None] = {}
        self.cursors: dict[TopicPartition, Cursor] = {}
        self._times: dict[TopicPartition, list[int]] = {}
        self._losses: dict[TopicPartition, _Loss] = {}
        self.held_at = DAWN
        for topic in feeds:
            if stored := positions.get(_KEY + topic):
                self.topic_ids[topic] = stored["id"]
                for number, place in enumerate(stored["partitions"]):
                    partition = TopicPartition(topic, number)
                    self.cursors[partition] = Cursor(place["offset"], place["epoch"])
                    self._times[partition] = place["times"]
                    if place["loss"]:
                        self._losses[partition] = _Loss(**place["loss"])

    def positions(self) -> dict[str, Any]:
        stored: dict[str, Any] = {
            _KEY + topic: {"id": topic_id, "partitions": []} for topic, topic_id in self.topic_ids.items()
        }
        for partition, cursor in sorted(self.cursors.items()):
            loss = self._losses.get(partition)
            place = {**vars(cursor), "times": self._times[partition], "loss": loss and vars(loss)}
            stored[_KEY + partition.topic]["partitions"].append(place)
        return stored

    def advance(self, fetched: Round, times: Mapping[TopicPartition, Integers]) -> list[Gap]:
        """Takes a round and the times of its readable events. Gives the gaps that it shows."""
        for partition, cause in fetched.lost.items():
            earlier = self._losses.get(partition)
            start = earlier.start if earlier else self._last_seen(partition, fetched)
            self._losses[partition] = _Loss(cause, start, wall_clock())
        self.cursors, self.topic_ids = fetched.cursors, fetched.topic_ids
        self._losses = {
            partition: loss for partition, loss in self._losses.items() if partition in self.cursors
        }
        self._times = {p: [] if p in fetched.lost else self._times.get(p, []) for p in self.cursors}
        for partition, read in times.items():
            self._times[partition] = (self._times[partition] + read[-_WITNESSES:].tolist())[-_WITNESSES:]
        behind = {p for p, cursor in self.cursors.items() if cursor.offset < fetched.ends[p]}
        self.held_at = min(
            (median_low(self._times[p]) - 1 if self._times[p] else DAWN for p in behind), default=DUSK
        )
        return self._gaps(times, behind)

    def _last_seen(self, partition: TopicPartition, fetched: Round) -> int | None:
        """When reading of the partition stood before a loss; failing that, of its topic or of any."""
        remade = self.topic_ids.get(partition.topic) != fetched.topic_ids[partition.topic]
        seen = {p: median_low(times) for p, times in self._times.items() if times}
        if partition in seen and not remade:
            return seen[partition]
        same_topic = [time for p, time in seen.items() if p.topic == partition.topic]
        return min(same_topic or seen.values(), default=None)

    def _gaps(self, times: Mapping[TopicPartition, Integers], behind: set[TopicPartition]) -> list[Gap]:
        """A gap ends at the partition's next events. Until they come, it grows with the other partitions."""
        if not self._losses:
            return []
        newest = max((median_low(times) for times in self._times.values() if times), default=None)
        gaps: dict[str, Gap] = {}
        for partition, loss in list(self._losses.items()):
            if len(times.get(partition, ())):
                end = median_low(times[partition][:_WITNESSES].tolist())
                del self._losses[partition]
            elif partition in behind:
                continue
            else:
                known = [time for time in (newest, loss.start) if time is not None]
                if not known or (end := min(max(known), loss.noticed_at)) == loss.told_through:
                    continue
                self._losses[partition] = replace(loss, told_through=end)
                if end == loss.noticed_at:  # nothing that was lost can be newer
                    del self._losses[partition]
            start = end if loss.start is None else loss.start
            end = max(start, end)
            if other := gaps.get(partition.topic):
                start, end = min(start, other.start), max(end, other.end)
            gaps[partition.topic] = Gap(self._feeds[partition.topic], start, end, loss.cause)
        return list(gaps.values())

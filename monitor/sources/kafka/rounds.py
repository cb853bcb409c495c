"""Fetching, in rounds: ask where every partition ends, then read up to there and no further.

So what a round says of the backlog is never older than the messages in it.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from threading import Event

from kafka import TopicPartition, errors

from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.sources.kafka.connection import client_settings
from monitor.sources.kafka.failures import Trouble, explain
from monitor.sources.kafka.records import Cursor, Messages
from monitor.sources.kafka.seam import BatchConsumer, Connection, MissingTopicError, Topic

_ROUND_SECONDS = 1.0
_MOST_MESSAGES = 100_000
_MOST_BYTES = 20 * 2**20
_TOPIC_GRACE_SECONDS = 10  # a stack that starts all at once may still be making its topics
_CUT_BACK = "the broker lost the end of its log"


@dataclass(frozen=True)
class Round:
    messages: list[tuple[TopicPartition, Messages]]
    cursors: dict[TopicPartition, Cursor]  # after these messages
    ends: dict[TopicPartition, int]
    topic_ids: dict[str, str | None]
    lost: dict[TopicPartition, str]  # where messages were lost just before these, and how


class Rounds:
    def __init__(
        self,
        config: Config,
        topics: list[str],
        cursors: Mapping[TopicPartition, Cursor],
        topic_ids: Mapping[str, str | None],
        trouble: Trouble,
        stop: Event,
    ) -> None:
        self._settings = client_settings(config.kafka)
        self._config, self._topics, self._trouble, self._stop = config, topics, trouble, stop
        self._cursors, self._topic_ids = dict(cursors), dict(topic_ids)
        self._lost: dict[TopicPartition, str] = {}
        self._connection = Connection(self._settings)
        self._has_read = False
        self._first_missed_at: float | None = None
        self.backlog: Mapping[TopicPartition, tuple[Cursor, int]] = {}  # from where, to where

    def __iter__(self) -> Iterator[Round]:
        """Whatever goes wrong or changes, connects afresh and checks the cursors against the topics."""
        failures = 0
        while not self._stop.is_set():
            self._connection = Connection(self._settings)
            try:
                for fetched in self._while_topics_stand():
                    failures, self._has_read = 0, True
                    self._trouble.clear()
                    yield fetched
            except errors.LogTruncationError as error:
                for partition, diverged in error.divergent_offsets.items():
                    self._cursors[partition] = Cursor(diverged.offset if diverged else 0)
                    self._lost[partition] = _CUT_BACK
            except (errors.KafkaError, MissingTopicError) as error:
                if isinstance(error, errors.OffsetOutOfRangeError):
                    for partition in error.args[0]:  # the epoch may have expired with its messages
                        self._cursors[partition] = Cursor(self._cursors[partition].offset)
                failures += 1
                if failures > 1 and not self._stop.is_set():  # one failure is routine: a leader moved
                    self._report(error)
                    self._stop.wait(1)
            finally:
                self._connection.close()

    def interrupt(self) -> None:
        self._connection.close()

    def _while_topics_stand(self) -> Iterator[Round]:
        consumer = self._connection.consumer(self._config.limits.message_bytes)
        topics = consumer.topics(self._topics)
        self._find_place(consumer, topics)
        while not self._stop.is_set():
            began = time.monotonic()
            if consumer.topics(self._topics) != topics:
                return
            ends = consumer.ends(list(self._cursors))
            if any(ends[partition] < cursor.offset for partition, cursor in self._cursors.items()):
                return
            self.backlog = {partition: (self._cursors[partition], end) for partition, end in ends.items()}
            messages = _one_round(consumer.read_to(ends))
            # Fetches go by the topic's name, so only this shows that they came from the same topic.
            if messages and consumer.topics(self._topics) != topics:
                return
            self._cursors |= {partition: piece.next for partition, piece in messages}
            lost, self._lost = self._lost, {}
            yield Round(messages, dict(self._cursors), ends, dict(self._topic_ids), lost)
            if all(cursor.offset == ends[partition] for partition, cursor in self._cursors.items()):
                self._stop.wait(began + _ROUND_SECONDS - time.monotonic())

    def _find_place(self, consumer: BatchConsumer, topics: Mapping[str, Topic]) -> None:
        partitions = [TopicPartition(name, n) for name in topics for n in range(topics[name].partitions)]
        beginnings, ends = consumer.beginnings(partitions), consumer.ends(partitions)
        cursors = {}
        for partition in partitions:
            cursor, loss = self._cursors.get(partition, Cursor(0)), None
            known_id = self._topic_ids.get(partition.topic)
            if known_id and known_id != topics[partition.topic].id:
                loss = "the topic was deleted and made again"
            elif cursor.offset < beginnings[partition]:
                loss = "messages expired before they were read"
            elif cursor.offset > ends[partition]:
                loss = _CUT_BACK
            cursors[partition] = Cursor(beginnings[partition]) if loss else cursor
            if loss and partition.topic in self._topic_ids:
                self._lost[partition] = loss
        self._cursors = cursors
        self._topic_ids = {name: topic.id for name, topic in topics.items()}
        consumer.seek(cursors)

    def _report(self, error: Exception) -> None:
        assert self._config.kafka is not None
        if isinstance(error, errors.KafkaTimeoutError):
            error = self._connection.last_failure() or error
        failure = explain(error, self._config.kafka)
        fatal = failure.mistake and not self._has_read
        if isinstance(error, MissingTopicError):
            self._first_missed_at = self._first_missed_at or time.monotonic()
            waited = time.monotonic() - self._first_missed_at > _TOPIC_GRACE_SECONDS
            fatal = fatal and waited and str(error) not in self._topic_ids
        if fatal:
            raise UserError(failure.text) from None
        self._trouble.report(failure.text)


def _one_round(
    pieces: Iterator[tuple[TopicPartition, Messages]],
) -> list[tuple[TopicPartition, Messages]]:
    taken, count, size = [], 0, 0
    deadline = time.monotonic() + 2 * _ROUND_SECONDS
    for partition, piece in pieces:
        taken.append((partition, piece))
        count, size = count + len(piece.offsets), size + piece.values.nbytes
        if count >= _MOST_MESSAGES or size >= _MOST_BYTES or time.monotonic() > deadline:
            break
    return taken

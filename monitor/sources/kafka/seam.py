"""A consumer that hands over whole record batches: the only code that uses kafka-python's private parts.

It has no public way to give raw batches, a topic's id, or the reason why a connection failed.
"""

import logging
import ssl
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition, errors
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.metadata import MetadataRequest
from kafka.structs import OffsetAndMetadata

from monitor.sources.kafka.records import Cursor, Messages, split

_PATIENCE_MS = 10_000
_CONSUMER_SETTINGS = {
    "isolation_level": "read_committed",
    "auto_offset_reset": "none",
    "enable_auto_commit": False,
    "allow_auto_create_topics": False,
    "enable_incremental_fetch_sessions": False,
    "metrics_enabled": False,
    "fetch_max_wait_ms": 5,  # we fetch only what is known to be there, and a wait would delay other requests
    "max_partition_fetch_bytes": 2 * 2**20,
    "fetch_max_bytes": 16 * 2**20,
    "receive_message_max_bytes": 256 * 2**20,
    "reconnect_backoff_max_ms": 1000,
}


class MissingTopicError(Exception):
    """Its argument is the topic's name."""


@dataclass(frozen=True)
class Topic:
    id: str | None  # differs once the topic is made again; None before Kafka 2.8
    partitions: int


class Connection:
    """Opens one client, and can be closed from another thread to cut a wait short."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        # The library logs every retry, and the bytes of a reply that it cannot parse.
        logging.getLogger("kafka").setLevel(logging.CRITICAL)
        self._settings = {**settings, "bootstrap_timeout_ms": _PATIENCE_MS, "kafka_client": self._net_client}
        self._client: Any = None
        self._failures: dict[Any, Exception] = {}

    def admin(self) -> Any:
        return self._open(KafkaAdminClient)

    def consumer(self, largest_message: int) -> "BatchConsumer":
        return BatchConsumer(self._open(partial(KafkaConsumer, **_CONSUMER_SETTINGS)), largest_message)

    def last_failure(self) -> Exception | None:
        return next(reversed(list(self._failures.values())), None)

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client._net.stop()  # so that nothing else runs on the sockets while they close
            client.close()

    def _open(self, client_class: Callable[..., Any]) -> Any:
        try:
            return client_class(**self._settings)
        except errors.KafkaError as error:
            raise self.last_failure() or error from None

    def _net_client(self, **settings: Any) -> Any:
        net = NetworkSelector(**settings)
        self._client = KafkaNetClient(net, _Manager(net, self._failures, **settings))
        return self._client


class BatchConsumer:
    def __init__(self, consumer: Any, largest_message: int) -> None:
        self._consumer = consumer
        self._ends: Mapping[TopicPartition, int] = {}
        self._largest_message = largest_message
        consumer._fetcher.PartitionRecords = self._whole_batches

    def topics(self, names: Sequence[str]) -> dict[str, Topic]:
        """As the broker describes them at this moment."""
        wanted = [MetadataRequest.MetadataRequestTopic(name=name) for name in names]
        request = MetadataRequest(topics=wanted, allow_auto_topic_creation=False)
        described = {}
        for topic in self._ask(request).topics:
            error = errors.for_code(topic.error_code)
            if error in (errors.UnknownTopicOrPartitionError, errors.InvalidTopicError):
                raise MissingTopicError(topic.name)
            if error is not errors.NoError:
                raise error(topic.name)
            described[topic.name] = Topic(topic.topic_id and str(topic.topic_id), len(topic.partitions))
        return described

    def topic_names(self) -> list[str]:
        request = MetadataRequest(topics=MetadataRequest.ALL_TOPICS, allow_auto_topic_creation=False)
        return sorted(topic.name for topic in self._ask(request).topics if not topic.is_internal)

    def beginnings(self, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(self._consumer.beginning_offsets(partitions, _PATIENCE_MS))

    def ends(self, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        """Where the committed messages end: at the first open transaction, if there is one."""
        return dict(self._consumer.end_offsets(partitions, _PATIENCE_MS))

    def seek(self, cursors: Mapping[TopicPartition, Cursor]) -> None:
        self._consumer.assign(list(cursors))
        for partition, cursor in cursors.items():
            self._consumer._subscription.seek(partition, OffsetAndMetadata(cursor.offset, "", cursor.epoch))

    def read_to(self, ends: Mapping[TopicPartition, int]) -> Iterator[tuple[TopicPartition, Messages]]:
        """Every message before these offsets and none after. The caller may stop early and ask again."""
        consumer, self._ends = self._consumer, ends
        states = consumer._subscription.assignment
        behind = {partition for partition, end in ends.items() if states[partition].position.offset < end}
        consumer.pause(*(consumer.assignment() - behind))
        consumer.resume(*behind)
        while behind:
            polled = consumer.poll(timeout_ms=3 * _PATIENCE_MS, max_records=1)
            if not polled:
                raise errors.KafkaTimeoutError()
            ((partition, (messages,)),) = polled.items()
            if messages.next.offset >= ends[partition]:
                behind.remove(partition)
                consumer.pause(partition)
            yield partition, messages

    def _whole_batches(self, offset: int, partition: TopicPartition, records: Any, **details: Any) -> Any:
        wanted = range(offset, self._ends[partition])
        pieces = split(records._buffer, wanted, details["aborted_transactions"] or (), self._largest_message)
        return _PartitionRecords(offset, partition, pieces, details["on_drain"])

    def _ask(self, request: Any) -> Any:
        manager = self._consumer._manager

        async def send() -> Any:
            return await manager.wait_for(manager.send(request), _PATIENCE_MS)

        deadline = time.monotonic() + _PATIENCE_MS / 2000
        while time.monotonic() < deadline:
            with suppress(errors.NodeNotReadyError):  # throttled by a quota, or waiting to reconnect
                return manager.run(send)
            time.sleep(0.1)
        raise errors.KafkaTimeoutError()


class _PartitionRecords:
    """Stands in for the fetcher's class of this name: each of its "records" is a whole `Messages`."""

    def __init__(
        self, offset: int, partition: TopicPartition, pieces: Iterator[Messages], on_drain: Any
    ) -> None:
        self.topic_partition = partition
        self.next_fetch_offset = offset
        self.leader_epoch = -1
        self.bytes_read = 0  # when positive, the fetcher puts the partition last in the next fetch
        self._pieces, self._on_drain = pieces, on_drain
        self._next = next(pieces, None)

    def __bool__(self) -> bool:
        return self._next is not None

    def take(self, _most: int) -> list[Messages]:
        assert self._next is not None
        taken, self._next = self._next, next(self._pieces, None)
        self.next_fetch_offset, self.leader_epoch = taken.next.offset, taken.next.epoch
        self.bytes_read += 1
        if self._next is None:
            self._on_drain(self)
        return [taken]

    def drain(self) -> None:
        self._next = None


class _Manager(KafkaConnectionManager):  # type: ignore[misc]
    """Notes why connections fail, gives up once every bootstrap server has, and reads in large gulps."""

    def __init__(self, net: Any, failures: dict[Any, Exception], **settings: Any) -> None:
        super().__init__(net, **settings)
        self._failures = failures

    async def _connect(self, node: Any, conn: Any, **options: Any) -> None:
        conn.close_future.add_errback(self._failed, node.node_id)
        await super()._connect(node, conn, **options)

    def _failed(self, node_id: Any, error: Exception) -> None:
        self._failures[node_id] = error
        servers = self.cluster.bootstrap_brokers()
        if not self.bootstrapped and all(server.node_id in self._failures for server in servers):
            self.closed = True

    async def _build_transport(self, node: Any, timeout_at: float | None = None) -> Any:
        transport = await super()._build_transport(node, timeout_at)
        transport._sock_recv = partial(_receive, transport._sock, memoryview(bytearray(2**21)))
        return transport


def _receive(sock: Any, buffer: memoryview) -> tuple[memoryview, Exception | None]:
    """The library reads 4 kB a call, and after each call waits its turn for the interpreter."""
    size = 0
    try:
        # With room for a whole TLS record, none is left half read where `select` cannot see it.
        while size + 2**16 <= len(buffer):
            if not (more := sock.recv_into(buffer[size:])):
                # A broker hangs up right after it refuses a password: pass the refusal on first.
                return buffer[:size], None if size else errors.KafkaConnectionError("the broker hung up")
            size += more
    except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        pass
    except OSError as error:
        return buffer[:0], errors.KafkaConnectionError(error)
    return buffer[:size], None

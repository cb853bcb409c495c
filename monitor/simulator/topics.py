"""A stream sent to Kafka as JSON, all at once or in real time."""

import time
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError

from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.simulator.events import Events, daily_events, times_of
from monitor.simulator.files import json_lines
from monitor.simulator.stream import Stream
from monitor.sources.kafka.connection import client_settings
from monitor.times import DAWN, HOUR, wall_clock

_LIVE_PAUSE = 0.25  # seconds
_READ_TIMEOUT_MS = 10_000


def send(stream: Stream, config: Config, live: bool = False) -> Iterator[int]:
    """Yields the time through which events are sent. With `live`, none is sent before its time.

    Each message's key names the stream, its start and the event's time. So a second run carries on where
    the first stopped, and a topic that holds anything else, such as real payments, is refused.
    """
    settings = client_settings(config.kafka)
    feeds = [feed.topic for feed in config.labels.feeds if feed.topic]
    if len(feeds) < len(stream.feeds):
        raise UserError("The config has no topic for labels. Add `labels: {feeds: [{topic: labels}]}`.")
    topics = [config.scores.topic, *feeds[: len(stream.feeds)]]
    name = f"simulated-{zlib.crc32(repr(replace(stream, start=0) if live else stream).encode()):08x}"
    try:
        _create(settings, topics)
        sent = dict.fromkeys(topics, DAWN)
        for topic, key in _last_keys(settings, topics):
            if not key.startswith(f"{name} ".encode()):
                raise UserError(
                    f"The topic {topic} holds other events than this simulation's. Delete it, or name "
                    "other topics in a config given with -c."
                )
            start, last = map(int, key.split()[1:])
            stream, sent[topic] = replace(stream, start=start), max(sent[topic], last)

        producer = KafkaProducer(**settings, linger_ms=20, batch_size=2**18, compression_type="lz4")
        with closing(producer):
            for events in _when_due(daily_events(stream, min(sent.values())), live):
                tables = [events.scores, *map(events.of_feed, stream.feeds)]
                messages = [
                    (instant, topic, line)
                    for topic, table in zip(topics, tables, strict=True)
                    if len(table)
                    for instant, line in zip(times_of(table).tolist(), json_lines(table), strict=True)
                    if instant > sent[topic]
                ]
                # One partition keeps the order. Labels go out among the scores, as they would in life.
                deliveries = [
                    producer.send(topic, line, key=f"{name} {stream.start} {instant}".encode(), partition=0)
                    for instant, topic, line in sorted(messages, key=lambda message: message[0])
                ]
                producer.flush()
                for delivery in deliveries:
                    delivery.get()
                yield events.through
    except KafkaError as error:
        raise UserError(
            f"Cannot send to Kafka at {', '.join(settings['bootstrap_servers'])}: {error}. "
            "Check the address, and that this user may create and write the topics."
        ) from None


def _when_due(days: Iterator[Events], live: bool) -> Iterator[Events]:
    for events in days:
        # In small parts, so that a monitor which is reading along never has one topic far ahead.
        for stop in np.arange(events.through - 21 * HOUR, events.through + 1, 3 * HOUR).tolist():
            while live and (now := wall_clock()) < stop:
                due, events = events.split(now)
                yield due
                time.sleep(_LIVE_PAUSE)
            due, events = events.split(stop)
            yield due


def _create(settings: dict[str, Any], topics: list[str]) -> None:
    with closing(KafkaAdminClient(**settings)) as admin:
        if missing := set(topics) - set(admin.list_topics()):
            admin.create_topics({topic: {"num_partitions": 1} for topic in missing}, wait_for_metadata=True)


def _last_keys(settings: dict[str, Any], topics: list[str]) -> Iterator[tuple[str, bytes]]:
    """Of each partition that holds any message; empty where the last cannot be read."""
    with closing(KafkaConsumer(**settings, enable_auto_commit=False)) as consumer:
        partitions = [
            TopicPartition(topic, number)
            for topic in topics
            for number in consumer.partitions_for_topic(topic)
        ]
        first = consumer.beginning_offsets(partitions)
        for partition, end in consumer.end_offsets(partitions).items():
            if end > first[partition]:
                consumer.assign([partition])
                consumer.seek(partition, end - 1)
                records = consumer.poll(timeout_ms=_READ_TIMEOUT_MS).get(partition)
                yield partition.topic, (records and records[-1].key) or b""

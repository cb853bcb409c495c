"""What `run` reads: the Kafka topics, and the watched directories beside them."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from monitor.config.settings import Config
from monitor.events.batch import Batch
from monitor.events.schema import scores_schema
from monitor.sources.directory import DirectoryFeed
from monitor.sources.kafka.source import KafkaSource
from monitor.sources.source import Reading, Source
from monitor.times import DAWN, wall_clock


def live_source(config: Config) -> Source:
    return _LiveSource(config)


class _LiveSource:
    def __init__(self, config: Config) -> None:
        self._kafka = KafkaSource(config)
        feeds = [feed for feed in config.labels.feeds if feed.directory]
        self._directories = {feed.name: DirectoryFeed(config, feed) for feed in feeds}
        self._heard_at = dict.fromkeys(self._directories, wall_clock())
        self._no_scores = scores_schema(config.segments).empty_table()

    def batches(self, positions: Mapping[str, Any]) -> Iterator[Batch | None]:
        """Files that wait are a backlog too: they go first, and only a word from Kafka moves the clock."""
        positions = dict(positions)
        with closing(self._kafka.batches(positions)) as from_kafka:
            for batch in from_kafka:
                any_files = False
                for name, directory in self._directories.items():
                    while (files := directory.poll(positions)) is not None:
                        positions.update(files.positions)
                        self._heard_at[name], any_files = wall_clock(), True
                        yield replace(files, held_at=DAWN, now=None)
                if batch is None and any_files:
                    batch = Batch(self._no_scores, held_at=self._kafka.held_at)
                yield batch

    def reading(self) -> Reading:
        reading = self._kafka.reading()
        return replace(reading, heard_at={**reading.heard_at, **self._heard_at})

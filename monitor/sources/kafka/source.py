"""Kafka as a Source. One thread fetches, several decode, and one makes batches, all ahead of the engine."""

import logging
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from kafka import TopicPartition

from monitor.arrays import Integers
from monitor.config.events import Feed
from monitor.config.settings import Config
from monitor.cores import CORES
from monitor.errors import UserError
from monitor.events.batch import Batch
from monitor.events.decoder import Decoded
from monitor.events.schema import LABELS, REJECTS, SCORES_FEED, scores_schema
from monitor.sources.ahead import Ahead
from monitor.sources.kafka.commits import GroupCommits
from monitor.sources.kafka.connection import client_settings
from monitor.sources.kafka.failures import Trouble
from monitor.sources.kafka.formats import TopicDecoder
from monitor.sources.kafka.progress import Progress
from monitor.sources.kafka.records import Cursor, Messages
from monitor.sources.kafka.registry import RegistryError
from monitor.sources.kafka.rounds import Round, Rounds
from monitor.sources.source import Reading
from monitor.times import DAWN, wall_clock

log = logging.getLogger(__name__)

_Cursors = Mapping[TopicPartition, Cursor]
_Pieces = list[tuple[TopicPartition, Messages]]
_ROUNDS_TO_A_BATCH = 5  # in a backlog, since small batches cost the ledger twice as much a row
_ROUNDS_AHEAD = 3
_PORTION_BYTES = 10 * 2**20
_NO_LABELS, _NO_REJECTS = LABELS.empty_table(), REJECTS.empty_table()


class _Portion(NamedTuple):
    pieces: _Pieces
    decoding: Future[Decoded]


def topic_decoders(config: Config) -> dict[str, TopicDecoder]:
    feeds: dict[str, Feed | None] = {feed.topic: feed for feed in config.labels.feeds if feed.topic}
    if config.scores.topic in feeds:
        raise UserError(f"`{config.scores.topic}` is both scores.topic and a label feed. Give each its own.")
    return {topic: TopicDecoder(config, feed) for topic, feed in {config.scores.topic: None, **feeds}.items()}


class KafkaSource:
    def __init__(self, config: Config) -> None:
        client_settings(config.kafka)  # a mistake in them shows now, and not in a thread
        self._config = config
        self._decoders = topic_decoders(config)
        self._no_scores = scores_schema(config.segments).empty_table()
        self._broker_trouble = Trouble("Kafka can be read again.")
        self._registry_trouble = Trouble("The schema registry answers again.")
        self._heard_at = {decoder.name: wall_clock() for decoder in self._decoders.values()}
        self._rounds: Rounds | None = None
        self._stored: _Cursors = {}
        self._held_at = DAWN

    @property
    def held_at(self) -> int:
        """As in the last batch, for as long as Kafka can be read."""
        return DAWN if self.reading().problem else self._held_at

    def reading(self) -> Reading:
        stored, backlog = self._stored, self._rounds.backlog if self._rounds else {}
        lag = {
            (partition.topic, partition.partition): max(0, end - stored.get(partition, start).offset)
            for partition, (start, end) in backlog.items()
        }
        return Reading(self._broker_trouble.text or self._registry_trouble.text, lag, dict(self._heard_at))

    def batches(self, positions: Mapping[str, Any]) -> Generator[Batch | None, None, None]:
        assert self._config.kafka is not None
        progress = Progress({topic: decoder.name for topic, decoder in self._decoders.items()}, positions)
        stop, self._stored = Event(), dict(progress.cursors)
        self._rounds = rounds = Rounds(
            self._config,
            list(self._decoders),
            progress.cursors,
            progress.topic_ids,
            self._broker_trouble,
            stop,
        )
        with ExitStack() as cleanup:
            commits = cleanup.enter_context(closing(GroupCommits(self._config.kafka)))
            pool = ThreadPoolExecutor(CORES, "kafka-decode")
            cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
            fetched = Ahead(map(partial(self._decoding, pool, stop), rounds), 1, "kafka-fetch")
            decoded = Ahead(
                self._batches(chain.from_iterable(fetched), progress), _ROUNDS_AHEAD, "kafka-batch"
            )
            for last_first in (decoded.close, fetched.close, rounds.interrupt, stop.set):
                cleanup.callback(last_first)
            ready: list[tuple[Batch, _Cursors]] = []
            for more in decoded:
                ready += more
                if not ready:
                    yield None
                    continue
                if more and more[-1][0].in_backlog and len(ready) < _ROUNDS_TO_A_BATCH:
                    continue
                more.clear()
                batch, cursors = _joined([batch for batch, _ in ready]), ready[-1][1]
                ready.clear()  # its tables have been copied
                self._held_at = batch.held_at
                yield batch
                commits.stored = self._stored = cursors

    def _decoding(
        self, pool: ThreadPoolExecutor, stop: Event, fetched: Round
    ) -> tuple[Round, list[_Portion]]:
        return fetched, [
            _Portion(pieces, pool.submit(self._patiently, decoder, pieces, stop))
            for topic, decoder in self._decoders.items()
            for pieces in _portions(fetched, topic)
        ]

    def _batches(
        self, rounds: Iterable[tuple[Round, list[_Portion]]], progress: Progress
    ) -> Iterator[tuple[Batch, _Cursors]]:
        """A batch for each round that changed anything, if only the hold on the clock."""
        told = None
        for fetched, portions in rounds:
            batch = self._batch(fetched, portions, progress)
            if batch.gaps or told != (batch.positions, batch.held_at):
                told = (batch.positions, batch.held_at)
                yield batch, fetched.cursors

    def _batch(self, fetched: Round, portions: list[_Portion], progress: Progress) -> Batch:
        scores, labels = [self._no_scores], [_NO_LABELS]
        rejects, ignored = [_NO_REJECTS], 0
        times: dict[TopicPartition, list[Integers]] = defaultdict(list)
        for pieces, decoding in portions:
            decoded = decoding.result()
            (scores if decoded.feed == SCORES_FEED else labels).append(decoded.events)
            rejects.append(_rejects(decoded, pieces))
            ignored += decoded.ignored
            sound, start = decoded.faults.sound, 0
            for partition, piece in pieces:
                rows = slice(start, start := start + len(piece.offsets))
                times[partition].append(decoded.times[rows][sound[rows]])
        gaps = progress.advance(fetched, {at: np.concatenate(parts) for at, parts in times.items()})
        for topic, cause in {(partition.topic, cause) for partition, cause in fetched.lost.items()}:
            log.warning("Events of the topic `%s` may be lost: %s. Reading what is there.", topic, cause)
        return Batch(
            pa.concat_tables(scores),
            pa.concat_tables(labels),
            pa.concat_tables(rejects),
            ignored,
            gaps,
            progress.positions(),
            progress.held_at,
        )

    def _patiently(self, decoder: TopicDecoder, pieces: _Pieces, stop: Event) -> Decoded:
        self._heard_at[decoder.name] = wall_clock()
        values = pa.concat_arrays([piece.values for _, piece in pieces])
        while True:
            try:
                decoded = decoder(values)
            except RegistryError as error:
                if error.mistake and not decoder.has_schemas:
                    raise UserError(str(error)) from None
                self._registry_trouble.report(str(error))
                if stop.wait(1):
                    raise
            else:
                self._registry_trouble.clear()
                return decoded


def _portions(fetched: Round, topic: str) -> Iterator[_Pieces]:
    """Decoding takes several times the memory of what it is given."""
    portion, size = [], 0
    for partition, piece in fetched.messages:
        if partition.topic == topic and len(piece.offsets):
            portion.append((partition, piece))
            if (size := size + piece.values.nbytes) >= _PORTION_BYTES:
                yield portion
                portion, size = [], 0
    if portion:
        yield portion


def _rejects(decoded: Decoded, pieces: _Pieces) -> pa.Table:
    if not decoded.faults.codes.any():
        return _NO_REJECTS
    topic = pieces[0][0].topic
    offsets = np.concatenate([piece.offsets for _, piece in pieces])
    numbers = np.repeat([at.partition for at, _ in pieces], [len(piece.offsets) for _, piece in pieces])
    return decoded.rejects(lambda row: f"topic {topic}, partition {numbers[row]}, offset {offsets[row]}")


def _joined(batches: list[Batch]) -> Batch:
    """Much of a cycle's cost is fixed, so the engine takes all that is ready at once."""
    return replace(
        batches[-1],
        scores=pa.concat_tables(batch.scores for batch in batches).combine_chunks(),
        labels=pa.concat_tables(batch.labels for batch in batches),
        rejects=pa.concat_tables(batch.rejects for batch in batches),
        ignored_labels=sum(batch.ignored_labels for batch in batches),
        gaps=[gap for batch in batches for gap in batch.gaps],
    )

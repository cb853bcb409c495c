"""Messages from both ends of a topic, or rows of a directory's files, decoded as `run` would decode them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pyarrow as pa
from kafka import TopicPartition

from monitor.config.events import Feed
from monitor.config.settings import Config
from monitor.events.decoder import Decoded
from monitor.events.fields import Fields
from monitor.sources.files.decoding import FileDecoder
from monitor.sources.kafka.formats import TopicDecoder
from monitor.sources.kafka.records import Cursor, Messages
from monitor.sources.kafka.seam import BatchConsumer

_FROM_EACH_END = 100_000
_MOST_BYTES = 200 * 2**20  # from each end
_LOOKED_INTO = 300  # of each piece, the messages whose fields are kept as they were written


@dataclass
class Sample:
    partitions: int = 0
    messages: int = 0  # in the topic, going by its offsets
    trimmed: bool = False  # older messages have expired
    whole: bool = False  # every message was read
    read: int = 0
    events: list[pa.Table] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)  # of one reject for each reason
    raw: list[pa.Array] = field(default_factory=list)
    written: list[Fields] = field(default_factory=list)

    def add(self, decoded: Decoded, rejects: pa.Table) -> None:
        self.read += len(decoded.times)
        self.events.append(decoded.events)
        self.reasons.update(decoded.faults.counts())
        self.places |= dict(zip(rejects["reason"].to_pylist(), rejects["place"].to_pylist(), strict=True))

    def column(self, name: str) -> pa.ChunkedArray:
        return pa.concat_tables(self.events)[name]

    def as_written(self, name: str) -> list[pa.Array]:
        return [fields[name] for fields in self.written if name in fields]


def sample_files(config: Config, feed: Feed, paths: list[Path]) -> Sample:
    """The first rows of each file."""
    sample = Sample()
    for path in paths:
        file = FileDecoder(path, config, feed)
        for chunk, habits in islice(file.chunks(), 1):
            decoded = file.decode(chunk, habits)
            sample.add(decoded, file.rejects(chunk, decoded))
    return sample


def sample_topic(consumer: BatchConsumer, topic: str, count: int, decoder: TopicDecoder) -> Sample:
    """`count` is the number of the topic's partitions."""
    partitions = [TopicPartition(topic, number) for number in range(count)]
    starts, ends = consumer.beginnings(partitions), consumer.ends(partitions)
    messages = sum(ends.values()) - sum(starts.values())
    sample = Sample(count, messages, any(starts.values()), whole=messages <= 2 * _FROM_EACH_END)
    if sample.whole:
        stretches = [(starts, ends)]
    else:
        share = {p: (ends[p] - starts[p]) * _FROM_EACH_END // messages for p in partitions}
        oldest = (starts, {p: starts[p] + share[p] for p in partitions})
        stretches = [({p: ends[p] - share[p] for p in partitions}, ends), oldest]
    for stretch in stretches:
        size = 0
        for partition, piece in _read(consumer, *stretch):
            _add(sample, partition, piece, decoder)
            if (size := size + piece.values.nbytes) > _MOST_BYTES:
                sample.whole = False
                break
    return sample


def _read(
    consumer: BatchConsumer, starts: Mapping[TopicPartition, int], ends: Mapping[TopicPartition, int]
) -> Iterator[tuple[TopicPartition, Messages]]:
    consumer.seek({partition: Cursor(offset) for partition, offset in starts.items()})
    return (each for each in consumer.read_to(ends) if len(each[1].offsets))


def _add(sample: Sample, partition: TopicPartition, piece: Messages, decoder: TopicDecoder) -> None:
    decoded = decoder(piece.values)
    rejects = decoded.rejects(lambda row: f"partition {partition.partition}, offset {piece.offsets[row]}")
    sample.add(decoded, rejects)
    step = -(-len(piece.values) // _LOOKED_INTO)
    sample.raw.append(piece.values[::step])
    sample.written.append(decoder.as_written(sample.raw[-1]))

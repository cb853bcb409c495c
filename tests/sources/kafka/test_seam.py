"""Whole-batch reading gives exactly what kafka-python's own `poll()` gives."""

import random
import time
from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import CorruptRecordError
from kafka.record.memory_records import MemoryRecordsBuilder

from monitor.sources.kafka import records, seam
from monitor.sources.kafka.records import Cursor

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]
LARGEST = 2**20


@pytest.fixture(params=["roomy", "cramped"])
def sizes(request, monkeypatch):
    """Cramped, every fetch ends inside a batch and every piece inside a record."""
    if request.param == "cramped":
        monkeypatch.setitem(seam._CONSUMER_SETTINGS, "max_partition_fetch_bytes", 3000)
        monkeypatch.setattr(records, "_PIECE_BYTES", 1)
    return request.param


def polled(broker, topic, start=0):
    partition = TopicPartition(topic, 0)
    settings = {"isolation_level": "read_committed", "fetch_max_wait_ms": 10}
    with closing(KafkaConsumer(bootstrap_servers=broker.address, **settings)) as consumer:
        consumer.assign([partition])
        consumer.seek(partition, start)
        end, read = consumer.end_offsets([partition])[partition], []
        while consumer.position(partition) < end:
            read += [(record.offset, record.value) for record in consumer.poll(100).get(partition, [])]
        return read


def whole(broker, topic, start=0, largest=10_000, end=None):
    partition = TopicPartition(topic, 0)
    with closing(seam.Connection({"bootstrap_servers": broker.address})) as connection:
        consumer = connection.consumer(largest)
        consumer.seek({partition: Cursor(start)})
        ends = {partition: end} if end else consumer.ends([partition])
        pieces = [piece for _, piece in consumer.read_to(ends)]
    assert pieces[-1].next.offset == ends[partition]
    return [pair for piece in pieces for pair in zip(piece.offsets, piece.values.to_pylist(), strict=True)]


def send_variety(producer, topic, chance, count):
    """Lengths on both sides of each varint size, null and empty keys and values, headers, odd stamps."""
    for _ in range(count):
        value = chance.choice([None, *(chance.randbytes(n) for n in (0, 1, 50, 63, 64, 200, 8100, 8192))])
        key = chance.choice([b"", chance.randbytes(70), b"k" if value is None else None])
        headers = [("trace", chance.randbytes(chance.choice([0, 90])))] * chance.randrange(3)
        stamp = chance.choice([1, 1_700_000_000_000, None])
        producer.send(topic, value, key=key, headers=headers, timestamp_ms=stamp)
        if chance.random() < 0.1:
            producer.flush()
    producer.flush()


@pytest.fixture(scope="module")
def mixed_topic(broker):
    """Every codec in turn in one partition, in batches of one record and of many."""
    topic, chance = broker.new_topic("mixed"), random.Random(1)
    for codec in CODECS:
        with broker.producer(compression_type=codec) as producer:
            send_variety(producer, topic, chance, 100)
            for number in range(5):
                producer.send(topic, b"alone %d" % number * 20)
                producer.flush()
    return topic


def test_every_codec_with_headers_and_nulls(broker, mixed_topic, sizes):
    expected = polled(broker, mixed_topic)
    assert len(expected) == 525
    assert whole(broker, mixed_topic) == expected


@pytest.mark.parametrize("start", [3, 107, 213, 318, 424, 524])
def test_a_seek_into_a_batch(broker, mixed_topic, start):
    assert whole(broker, mixed_topic, start) == polled(broker, mixed_topic, start)


def test_nothing_is_read_past_the_end_that_was_asked_for(broker, mixed_topic):
    assert whole(broker, mixed_topic, end=103) == polled(broker, mixed_topic)[:103]


def test_a_topic_that_the_broker_compresses(broker):
    topic = broker.new_topic("zstd", configs={"compression.type": "zstd"})
    with broker.producer() as producer:
        send_variety(producer, topic, random.Random(2), 100)
    assert whole(broker, topic) == polled(broker, topic) != []


@pytest.fixture(scope="module")
def transactional_topic(broker):
    """Two producers' transactions, interleaved, among plain messages; it ends with an abort."""
    topic, chance, committed = broker.new_topic("transactions"), random.Random(3), []
    with (
        broker.producer(transactional_id=f"{topic}-a") as one,
        broker.producer(transactional_id=f"{topic}-b", compression_type="lz4") as other,
        broker.producer() as plain,
    ):
        pending = {one: [], other: []}
        for producer in pending:
            producer.init_transactions()
            producer.begin_transaction()
        for _ in range(120):
            producer, value = chance.choice([one, other, plain]), chance.randbytes(700)
            producer.send(topic, value)
            producer.flush()
            pending.get(producer, committed).append(value)
            if producer is not plain and chance.random() < 0.3:
                if chance.random() < 0.5:
                    producer.commit_transaction()
                    committed += pending[producer]
                else:
                    producer.abort_transaction()
                pending[producer] = []
                producer.begin_transaction()
        for producer in pending:
            producer.send(topic, b"never").get()
            producer.abort_transaction()
    time.sleep(0.5)  # the coordinator writes the markers after it has answered
    return topic, committed


def test_aborted_transactions_are_passed_over(broker, transactional_topic, sizes):
    topic, committed = transactional_topic
    assert sorted(value for _, value in whole(broker, topic)) == sorted(committed)
    for start in (0, 17, 58, 101):
        assert whole(broker, topic, start) == polled(broker, topic, start)


def test_compaction_gaps(broker):
    eager = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    topic, chance = broker.new_topic("compacted", configs=eager), random.Random(4)
    with broker.producer(compression_type="gzip") as producer:
        for number in range(600):
            producer.send(topic, b"%d" % number, key=b"%d" % chance.randrange(150))
            if number % 40 == 0:
                producer.flush()
        producer.flush()
        time.sleep(0.2)
        producer.send(topic, b"rolls the segment", key=b"last").get()
    deadline = time.monotonic() + 60
    while len(expected := polled(broker, topic)) > 151:
        assert time.monotonic() < deadline, "the broker did not compact"
        time.sleep(0.3)
    assert whole(broker, topic) == expected
    assert whole(broker, topic, 300) == polled(broker, topic, 300)


def built(values, codec=0, key=None):
    builder = MemoryRecordsBuilder(magic=2, compression_type=codec, batch_size=2**30)
    for value in values:
        builder.append(0, key, value)
    builder.close()
    return bytes(builder.buffer())


@pytest.mark.parametrize("codec", range(5))
def test_a_huge_message_is_cut_short_and_its_neighbours_are_whole(codec):
    fetched = built([b"before", b"x" * 20 * LARGEST, b"after"], codec)
    pieces = list(records.split(fetched, range(3), (), LARGEST))
    before, huge, after = (value for piece in pieces for value in piece.values.to_pylist())
    assert (before, after) == (b"before", b"after")
    assert LARGEST < len(huge) <= 4 * LARGEST
    assert [offset for piece in pieces for offset in piece.offsets] == [0, 1, 2]


def test_a_damaged_batch_is_refused():
    damaged = built([b"score 0.1"]).replace(b"0.1", b"0.9")
    with pytest.raises(CorruptRecordError):
        list(records.split(damaged, range(1), (), LARGEST))

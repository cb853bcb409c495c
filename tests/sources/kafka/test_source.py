"""The Kafka source against a real broker: positions, the hold on the clock, gaps and outages."""

import logging
import os
import threading
import time
from contextlib import suppress

import pytest
from kafka import TopicPartition
from kafka.errors import RetriableError

from monitor.errors import UserError
from monitor.events.batch import Gap
from monitor.sources.kafka import rounds, seam, source
from monitor.times import DAWN, DUSK
from tests.support.reading import Reader, instant, label, score


def scores(numbers):
    return [score(number) for number in numbers]


def expire(broker, topic, partition, before):
    with broker.admin() as admin:
        admin.delete_records({TopicPartition(topic, partition): before})


def committed(broker, group):
    with broker.admin() as admin, suppress(RetriableError):
        return sum(at.offset for at in admin.list_group_offsets(group)[group].values())


@pytest.fixture
def small_rounds(monkeypatch):
    monkeypatch.setattr(rounds, "_MOST_MESSAGES", 1)
    monkeypatch.setattr(source, "_ROUNDS_TO_A_BATCH", 1)
    monkeypatch.setitem(seam._CONSUMER_SETTINGS, "max_partition_fetch_bytes", 1)


def test_carries_on_from_the_stored_positions_and_not_the_groups(broker, topics):
    broker.produce(topics.scores, scores(range(30)))
    broker.produce(topics.labels, [label(1)])
    with Reader(topics.settings()) as first:
        first.until_read(31)
        stored = dict(first.positions)
        broker.produce(topics.scores, scores(range(30, 40)))
        first.until_read(41).until(lambda: committed(broker, f"group-{topics.scores}") == 41)
    assert sorted(first.numbers()) == list(range(40))
    with Reader(topics.settings(), stored) as second:
        assert sorted(second.until_read(10).numbers()) == list(range(30, 40))
    assert second.numbers("labels") == second.gaps == []


def test_closing_leaves_no_thread_behind(topics):
    before = set(threading.enumerate())
    with Reader(topics.settings()) as reader:
        reader.until_read(0)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive(), thread.name


def test_a_reject_has_its_place(broker, topics):
    broker.produce(topics.scores, [score(1), b"{", None, score(2)], partition=2)
    with Reader(topics.settings()) as reader:
        rejects = reader.until_read(4).table("rejects").to_pylist()
    assert [(each["reason"], each["place"], each["time"]) for each in rejects] == [
        ("invalid_json", f"topic {topics.scores}, partition 2, offset 1", instant(1)),
        ("tombstone", f"topic {topics.scores}, partition 2, offset 2", instant(1)),
    ]


def test_the_clock_is_held_behind_every_unread_event(broker, topics, small_rounds):
    """A stray stamp far ahead, last in its batch, must not lift the hold."""
    stray = score(0, timestamp=instant(10**7))
    broker.produce(topics.scores, scores(range(300)), batch_size=900)
    broker.produce(topics.labels, [label(number) for number in range(20)] + [stray | {"is_fraud": 1}])
    broker.produce(topics.labels, [label(number) for number in range(20, 300)], batch_size=900)
    with Reader(topics.settings()) as reader:
        reader.until_read(601)
    holds = [batch.held_at for batch in reader.batches]
    assert (holds[0], holds[-1]) == (DAWN, DUSK)
    assert len({hold for hold in holds if DAWN < hold < DUSK}) > 5
    for index, hold in enumerate(holds):
        for later in reader.batches[index + 1 :]:
            assert all(time > hold for time in later.scores["time"].to_pylist())
            assert all(time > hold for time in later.labels["time"].to_pylist())


def test_a_slow_engine_gets_several_rounds_in_one_batch(broker, topics, small_rounds, monkeypatch):
    monkeypatch.setattr(source, "_ROUNDS_TO_A_BATCH", 4)
    for number in range(12):
        broker.produce(topics.scores, [score(number), b"{"], partition=0, linger_ms=1000)
    with Reader(topics.settings()) as reader:
        reader.until(lambda: time.sleep(0.5) or (reader.batches and 11 in reader.numbers()))
    assert reader.numbers() == list(range(12))
    assert len(reader.table("rejects")) == 12
    assert 1 < max(len(batch.scores) for batch in reader.batches) <= 4


def test_lag_reaches_zero_after_an_aborted_transaction(broker, topics):
    with broker.producer(transactional_id=topics.scores) as producer, Reader(topics.settings()) as reader:
        producer.init_transactions()
        for value, end in ((b"{}", producer.commit_transaction), (b"[]", producer.abort_transaction)):
            producer.begin_transaction()
            producer.send(topics.scores, value, partition=0).get()
            end()
        reader.until_read(1).until(lambda: "'offset': 4" in str(reader.positions))
        reader.until(lambda: set(reader.source.reading().lag.values()) == {0})
    assert reader.table("rejects")["reason"].to_pylist() == ["missing_transaction_id"]
    assert reader.batches[-1].held_at == DUSK


def test_partitions_added_while_running(broker, topics):
    with Reader(topics.settings()) as reader:
        reader.until_read(0)
        with broker.admin() as admin:
            admin.create_partitions({topics.scores: 5})
            reader.until(lambda: (topics.scores, 4) in reader.source.reading().lag)
        broker.produce(topics.scores, scores(range(10)))
        assert sorted(reader.until_read(10).numbers()) == list(range(10))
    assert reader.gaps == []


def test_what_expired_before_the_first_start_is_no_gap(broker, topics):
    broker.produce(topics.scores, scores(range(20)), partition=0)
    expire(broker, topics.scores, 0, 15)
    with Reader(topics.settings()) as reader:
        assert reader.until_read(5).numbers() == list(range(15, 20))
    assert reader.gaps == []


@pytest.fixture
def stored(broker, topics):
    """The positions after labels 0 to 9."""
    broker.produce(topics.labels, map(label, range(10)))
    with Reader(topics.settings()) as reader:
        return reader.until_read(10).positions


def test_offsets_that_expired_during_downtime(broker, topics, stored):
    broker.produce(topics.labels, map(label, range(10, 100)))
    expire(broker, topics.labels, 0, 80)
    with Reader(topics.settings(), stored) as reader:
        assert reader.until_read(20).numbers("labels") == list(range(80, 100))
    (gap,) = reader.gaps
    assert gap == Gap(topics.labels, instant(5), instant(84), "messages expired before they were read")


def test_a_gap_with_nothing_after_it_is_told_at_once_and_grows(broker, topics, stored):
    broker.produce(topics.labels, map(label, range(10, 100)))
    expire(broker, topics.labels, 0, 100)
    with Reader(topics.settings(), stored) as first:
        first.until(lambda: first.gaps)
    broker.produce(topics.labels, [label(100)])
    with Reader(topics.settings(), first.positions) as second:
        second.until_read(1)
    assert [(gap.start, gap.end) for gap in second.gaps] == [(instant(5), instant(100))]


def test_offsets_that_expire_while_we_are_behind(broker, topics, small_rounds):
    broker.produce(topics.labels, map(label, range(300)), batch_size=900)
    with Reader(topics.settings()) as reader:
        reader.until_read(1)
        expire(broker, topics.labels, 0, 290)
        reader.until(lambda: 299 in reader.numbers("labels"))
    (gap,) = reader.gaps
    lost = set(range(300)) - set(reader.numbers("labels"))
    assert gap.start < instant(min(lost)) < instant(max(lost)) < gap.end


@pytest.mark.parametrize("length", [3, 30])
def test_a_topic_made_again_during_downtime(broker, topics, stored, length):
    broker.delete_topic(topics.labels)
    broker.create_topic(topics.labels, 2)
    broker.produce(topics.labels, map(label, range(50, 50 + length)), partition=0)
    with Reader(topics.settings(), stored) as reader:
        assert reader.until_read(length).numbers("labels") == list(range(50, 50 + length))
    (gap,) = reader.gaps
    assert (gap.start, gap.cause) == (instant(5), "the topic was deleted and made again")
    assert gap.end >= instant(50)


def test_a_topic_made_again_while_running(broker, topics, stored):
    with Reader(topics.settings(), stored) as reader:
        reader.until_read(0)
        broker.delete_topic(topics.labels)
        reader.until_problem(f"no topic `{topics.labels}`")
        broker.create_topic(topics.labels)
        broker.produce(topics.labels, map(label, range(50, 80)))
        assert reader.until_read(30).numbers("labels") == list(range(50, 80))
        assert reader.source.reading().problem is None
    assert reader.gaps[-1].end == instant(54)


def test_a_topic_that_never_was_is_the_users_mistake(topics, monkeypatch):
    monkeypatch.setattr(rounds, "_TOPIC_GRACE_SECONDS", 0)
    with (
        pytest.raises(UserError, match="has no topic `scoers`"),
        Reader(topics.settings(scores_section={"topic": "scoers"})) as reader,
    ):
        reader.until_read(0)


def test_an_outage_takes_few_log_lines_and_loses_nothing(broker, topics, caplog):
    caplog.set_level(logging.INFO, "monitor")
    broker.produce(topics.scores, scores(range(10)))
    with Reader(topics.settings()) as reader:
        reader.until_read(10)
        broker.stop()
        try:
            reader.until_problem(broker.address)
            time.sleep(3)
        finally:
            broker.start()
        broker.produce(topics.scores, scores(range(10, 20)))
        assert sorted(reader.until_read(20).numbers()) == list(range(20))
        assert reader.source.reading().problem is None
    lines = [record.message for record in caplog.records if record.name.startswith("monitor")]
    assert 2 <= len(lines) <= 5
    assert reader.gaps == []


def test_a_log_that_was_cut_back_and_has_grown_again(broker, topics, stored):
    """As after an unclean election: we had read to 15, and the new leader's log goes its own way from 10."""
    stored[f"kafka:{topics.labels}"]["partitions"][0]["offset"] = 15
    broker.restart()
    broker.produce(topics.labels, map(label, range(100, 120)))
    with Reader(topics.settings(), stored) as reader:
        reader.until(lambda: reader.batches and 119 in reader.numbers("labels"))
    assert reader.numbers("labels") == list(range(100, 120))
    assert [gap.cause for gap in reader.gaps] == ["the broker lost the end of its log"]


def test_waiting_files_are_read_before_the_clock_may_move(broker, topics, tmp_path):
    def drop(number):
        path = tmp_path / f"{number}.csv"
        path.write_text(f"transaction_id,timestamp,is_fraud\nt{number},{instant(number)},yes\n")
        os.utime(path, (0, 0))

    broker.produce(topics.scores, scores(range(10)))
    drop(1), drop(2)
    feeds = [{"topic": topics.labels}, {"directory": tmp_path}]
    with Reader(topics.settings(labels_section={"feeds": feeds})) as reader:
        reader.until_read(12)
        assert [batch.held_at for batch in reader.batches if len(batch.labels)] == [DAWN, DAWN]
        assert len(reader.batches[-1].scores) == 10
        drop(3)
        reader.until_read(13).until(lambda: reader.batches[-1].held_at == DUSK)
    assert reader.numbers("labels") == [1, 2, 3]

"""`fraud-monitor run` on Apache Kafka ends with the figures and alerts of `replay`, whatever befalls it."""

import json
import re
import signal
import time

import pytest
from kafka import TopicPartition

from tests.support.broker import Broker, as_bytes, free_port, require_broker
from tests.support.rehearsal import Rehearsal, outcome
from tests.support.running import Running, firing


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    return Rehearsal(tmp_path_factory.mktemp("rehearsal"))


def lines(rehearsal, days):
    return [[line for day in rehearsal.days[days] for line in day[side]] for side in (0, 1)]


def send(broker, rehearsal, topics, days=slice(None)):
    """Returns how many messages that was."""
    parts = lines(rehearsal, days)
    for topic, part in zip(topics, parts, strict=True):
        broker.produce(topic, part)
    return sum(map(len, parts))


def send_last_day(broker, rehearsal, topics, monitor):
    """The monitor is frozen meanwhile: a day of scores with no labels yet would rightly raise an alert."""
    monitor.process.send_signal(signal.SIGSTOP)
    send(broker, rehearsal, topics, slice(-1, None))
    monitor.process.send_signal(signal.SIGCONT)


def test_the_stream_has_something_to_get_wrong(rehearsal):
    found = outcome(rehearsal.expected)
    assert found["7d/mature/v1/{}/true_positives/value"] > 100
    assert any(name.startswith("alert/") and resolved for name, resolved in found.items())


@pytest.mark.parametrize("behind", ["scores", "labels"])
def test_either_topic_may_lag(broker, rehearsal, tmp_path, behind):
    """Padding makes one topic take many rounds to read, while the other is done in the first."""
    partitions = {"scores": (2, 5), "labels": (5, 1)}[behind]
    settings, scores, labels = rehearsal.on_topics(broker, *partitions, {"compression.type": "zstd"})
    for name, topic in (("scores", scores), ("labels", labels)):
        messages = getattr(rehearsal, name)
        padding = b" " * (200_000_000 // len(messages) if name == behind else 0)
        broker.produce(topic, (message + padding for message in messages), batch_size=2**20)
    with Running(tmp_path, settings) as monitor:
        rehearsal.assert_undisturbed(monitor)
        assert monitor.stop() == 0


def test_ten_kills(broker, rehearsal, tmp_path):
    settings, *topics = rehearsal.on_topics(broker)
    monitor = Running(tmp_path, settings)
    try:
        assert rehearsal.kill_repeatedly(broker, monitor, *topics, kills=10, seed=1) > 0
        rehearsal.assert_undisturbed(monitor)
    finally:
        monitor.kill()


def test_a_broker_absent_at_start_and_restarted_later(broker, rehearsal, tmp_path):
    settings, *topics = rehearsal.on_topics(broker)
    sent = send(broker, rehearsal, topics, slice(-1))
    broker.stop()
    try:
        with Running(tmp_path, settings) as monitor:
            monitor.until(lambda _: f"Cannot read from Kafka at {broker.address}" in monitor.log)
            broker.start()
            monitor.until_read(sent)
            broker.restart()
            send_last_day(broker, rehearsal, topics, monitor)
            rehearsal.assert_undisturbed(monitor)
            assert monitor.log.count("Kafka") <= 8, monitor.log
    finally:
        broker.start()


def test_a_stop_is_prompt_with_no_broker(rehearsal, tmp_path):
    settings = rehearsal.settings | {"kafka": {"bootstrap_servers": [f"127.0.0.1:{free_port()}"]}}
    with Running(tmp_path, settings) as monitor:
        monitor.until(lambda _: "Cannot read from Kafka" in monitor.log)
        assert monitor.stop() == 0
        assert "Traceback" not in monitor.log


def test_a_labels_topic_idle_for_longer_than_the_brokers_timeouts(rehearsal, tmp_path):
    """The monitor joins no group, so it has no session to lose; the broker also drops idle connections."""
    require_broker()
    impatient = {"connections.max.idle.ms": 700, "group.min.session.timeout.ms": 1000}
    with Broker(impatient | {"group.max.session.timeout.ms": 2000}) as broker:
        settings, *topics = rehearsal.on_topics(broker)
        sent = send(broker, rehearsal, topics, slice(-1))
        with Running(tmp_path, settings) as monitor:
            monitor.until_read(sent)
            time.sleep(6)
            send_last_day(broker, rehearsal, topics, monitor)
            rehearsal.assert_undisturbed(monitor)


def test_aborted_transactions_are_ignored_and_lag_reaches_zero(broker, rehearsal, tmp_path):
    settings, scores, labels = rehearsal.on_topics(broker)
    broker.produce(scores, rehearsal.scores)
    slander = [json.loads(line) | {"is_fraud": True} for line in rehearsal.scores[-500:]]
    with broker.producer(transactional_id=labels) as producer:
        producer.init_transactions()
        for messages, end in (
            (rehearsal.labels, producer.commit_transaction),
            (slander, producer.abort_transaction),
        ):
            producer.begin_transaction()
            for number, message in enumerate(messages):
                producer.send(labels, as_bytes(message), partition=number % 2)
            producer.flush()
            end()
    with Running(tmp_path, settings) as monitor:
        rehearsal.assert_undisturbed(monitor)
        monitor.until(lambda _: lags(monitor) == {0})


def lags(monitor):
    samples = re.findall(r"^fraud_monitor_\w*lag_messages\S* (\S+)", monitor.get("/metrics"), re.MULTILINE)
    return set(map(float, samples))


def test_the_hand_over_from_replay(broker, rehearsal, tmp_path):
    """The files end on day 16, in the middle of an incident, and the topics begin on day 13."""
    settings, *topics = rehearsal.on_topics(broker)
    scores, labels = lines(rehearsal, slice(16))
    until = json.loads(scores[-1])["timestamp"]
    rehearsal.replay(scores, labels, "--until", until, "--state", tmp_path / "state")
    send(broker, rehearsal, topics, slice(13, None))
    twice = lines(rehearsal, slice(13, 16))
    labels_read = len(rehearsal.labels) + sum(json.loads(line)["timestamp"] <= until for line in twice[1])
    with Running(tmp_path, settings) as monitor:
        rehearsal.assert_undisturbed(monitor, duplicate_scores=len(twice[0]), labels=labels_read)


@pytest.mark.parametrize("loss", ["expired", "made again"])
def test_lost_labels_raise_data_gap(broker, rehearsal, tmp_path, loss):
    settings, scores, labels = rehearsal.on_topics(broker, label_partitions=1)
    sent = send(broker, rehearsal, (scores, labels), slice(10))
    with Running(tmp_path, settings) as monitor:
        assert "DataGap" not in firing(monitor.until_read(sent))
        monitor.kill()
        lost_scores, lost_labels = lines(rehearsal, slice(10, 13))
        broker.produce(scores, lost_scores)
        if loss == "expired":
            broker.produce(labels, lost_labels)
            with broker.admin() as admin:
                admin.delete_records({TopicPartition(labels, 0): len(lines(rehearsal, slice(13))[1])})
        else:
            broker.delete_topic(labels)
            broker.create_topic(labels)
        sent += len(lost_scores) + send(broker, rehearsal, (scores, labels), slice(13, 14))
        monitor.start()
        monitor.until_read(sent)
        snapshot = monitor.until(lambda snapshot: any(a["name"] == "DataGap" for a in snapshot["alerts"]), 20)
    (gap,) = [alert for alert in snapshot["alerts"] if alert["name"] == "DataGap"]
    assert loss in gap["summary"]
    assert "7d/observed/v1/{}/tpr/value" not in outcome(snapshot)

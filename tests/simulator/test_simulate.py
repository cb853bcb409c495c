"""The `simulate` command, as a process."""

import json
import subprocess
import time
from contextlib import closing
from datetime import datetime

import duckdb
import pytest
import yaml
from kafka import KafkaConsumer, TopicPartition

from monitor.config.load import load_config
from monitor.simulator.events import all_events, times_of
from monitor.simulator.scenarios import SCENARIOS, config_for, scenario
from tests.support.running import COMMAND

SMALL = ["sudden", "--days", "3", "--per-day", "500", "--seed", "4"]
STREAM = scenario("sudden", days=3, per_day=500, seed=4, change_day=1)


def simulate(*arguments):
    return subprocess.run([COMMAND, "simulate", *map(str, arguments)], capture_output=True, text=True)


def test_it_lists_the_scenarios():
    assert [line.split()[0] for line in simulate().stdout.splitlines()] == list(SCENARIOS)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_files_hold_the_stream_and_the_config_matches(tmp_path, suffix):
    assert "fraud-monitor replay" in simulate(*SMALL, "-o", tmp_path, "--format", suffix).stdout
    events = all_events(STREAM)
    for name, table, value in (("scores", events.scores, "score"), ("labels", events.labels, "is_fraud")):
        query = f"SELECT transaction_id, epoch_us(timestamp), {value} FROM '{tmp_path}/{name}.{suffix}'"
        expected = zip(
            table["transaction_id"].to_pylist(), times_of(table), table[value].to_pylist(), strict=True
        )
        assert duckdb.sql(query).fetchall() == list(expected)
    assert load_config(tmp_path / "config.yaml") == config_for(STREAM)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["suden"], "Choose one of: quiet, sudden"),
        (["quiet", "--fraud-rate", "1"], "write 1% as 0.01"),
        (["quiet"], "--overwrite"),
    ],
)
def test_a_mistake_gets_one_message_and_replaces_nothing(tmp_path, arguments, cause):
    (tmp_path / "config.yaml").write_text("mine")
    result = simulate(*arguments, "-o", tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert cause in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.fixture
def config(broker, tmp_path):
    """Its topics are named after its directory, and do not exist yet."""
    settings = {
        "kafka": {"bootstrap_servers": [broker.address]},
        "scores": {"topic": f"{tmp_path.name}-scores"},
        "labels": {"maturity": "30d", "feeds": [{"topic": f"{tmp_path.name}-labels"}]},
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    return tmp_path / "config.yaml"


def messages(broker, topic):
    with closing(KafkaConsumer(bootstrap_servers=broker.address, auto_offset_reset="earliest")) as consumer:
        partition = TopicPartition(topic, 0)
        consumer.assign([partition])
        end, read = consumer.end_offsets([partition])[partition], []
        while len(read) < end:
            read += consumer.poll(1000).get(partition, [])
    return [json.loads(record.value) for record in read]


def test_kafka_gets_each_event_once_and_other_peoples_topics_are_left_alone(broker, config):
    assert [simulate(*SMALL, "-c", config).returncode for _ in range(2)] == [0, 0]
    other = simulate("quiet", "-c", config)
    assert other.returncode == 2
    assert "holds other events" in other.stderr
    events = all_events(STREAM)
    for name, table in (("scores", events.scores), ("labels", events.labels)):
        sent = messages(broker, f"{config.parent.name}-{name}")
        assert [
            row | {"timestamp": datetime.fromisoformat(row["timestamp"])} for row in sent
        ] == table.to_pylist()


def test_live_sends_the_history_and_then_keeps_to_the_clock(broker, config):
    arguments = ["quiet", "--live", "--days", "1", "--per-day", "5000", "-c", config]
    with subprocess.Popen([COMMAND, "simulate", *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("in real time" in line for line in process.stderr)
            sent = messages(broker, f"{config.parent.name}-scores")
            ages = [time.time() - datetime.fromisoformat(row["timestamp"]).timestamp() for row in sent]
            assert ages[0] > 23 * 3600
            assert 0 < ages[-1] < 3600
            assert process.poll() is None
        finally:
            process.terminate()

"""`fraud-monitor check` tells a newcomer exactly what is wrong."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from monitor.config.settings import Config
from monitor.sources.check import sample
from monitor.sources.check.setup import check_setup
from tests.support.broker import free_port
from tests.support.reading import START, kafka_settings, label, score
from tests.support.registry import SchemaRegistry

SCORES = [score(60 * number, score=number % 100 / 150) for number in range(300)]
LABELS = [label(60 * number, timestamp=START + 86_400) for number in range(0, 300, 10)]


def changed(events, **rules):
    """Each rule makes a field from the event; None removes the field."""
    made = [event | {name: rule and rule(event) for name, rule in rules.items()} for event in events]
    return [{name: value for name, value in event.items() if value is not None} for event in made]


@pytest.fixture
def findings(broker, topics, tmp_path):
    def found(scores=SCORES, labels=LABELS, **settings):
        broker.produce(topics.scores, scores)
        broker.produce(topics.labels, labels)
        config = Config.model_validate(topics.settings(state_dir=tmp_path, **settings))
        return [f"{each.level} {each.subject}: {each.text}" for each in check_setup(config)]

    return found


def command(tmp_path, settings):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    program = Path(sys.executable).with_name("fraud-monitor")
    return subprocess.run(
        [program, "check", "-c", "config.yaml"], cwd=tmp_path, capture_output=True, text=True
    )


def test_a_sound_setup(broker, topics, tmp_path):
    broker.produce(topics.scores, SCORES)
    broker.produce(topics.labels, LABELS)
    result = command(tmp_path, topics.settings())
    assert result.returncode == 0, result.stdout + result.stderr
    assert "30 of 30 sampled labels match" in result.stdout
    # One score a minute for 65 days, at 42 bytes.
    assert "about 1,400 scores a day, kept for 65 days, need about 3.9 MB" in result.stdout
    assert "warning" not in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]


def test_no_broker(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    result = command(tmp_path, kafka_settings(address, "scores", "labels"))
    assert result.returncode == 2
    assert f"Cannot read from Kafka at {address}" in result.stdout
    assert result.stderr == "fraud-monitor: Found 1 problem. Mend as told above, and check again.\n"


def test_a_misspelt_topic(findings, topics):
    found = findings(scores_section={"topic": topics.scores.replace("scores", "score")})
    assert any(f"does not exist. Did you mean `{topics.scores}`?" in line for line in found)


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        (
            {"scores": changed(SCORES, score=None, risk=lambda e: {"fraud_score": e["score"]})},
            "no message has `score`. Perhaps set scores.fields.score: risk.fraud_score.",
        ),
        (
            {"labels": changed(LABELS, transaction_id=None, txnId=lambda e: e["transaction_id"])},
            "Perhaps set labels.feeds.0.fields.transaction_id: txnId.",
        ),
        ({"labels": changed(LABELS, is_fraud=None)}, "all_fraud: true"),
        ({"labels": changed(LABELS, is_fraud=lambda _: "CB")}, "give its meaning in `labels.values`"),
        ({"segments": ["country"]}, "no message has `country`"),
        ({"scores_section": {"threshold": None}}, "or scores.threshold"),
        ({"scores_section": {"time_format": "ms"}}, "are in seconds, not milliseconds"),
        (
            {
                "scores": changed(SCORES, timestamp=lambda e: e["timestamp"] * 1000),
                "scores_section": {"time_format": "s"},
            },
            "are in milliseconds, not seconds. Set scores.time_format: ms",
        ),
        ({"scores": changed(SCORES, timestamp=lambda e: e["timestamp"] - START)}, "fall around 1970-01-01"),
        (
            {"scores": changed(SCORES, score=lambda e: round(e["score"] * 999))},
            "scores run from 0 to 659, outside [0, 1]. Set scores.range to their scale, such as [0, 1000]",
        ),
        ({"scores_section": {"range": [0, 999], "threshold": 500}}, "every score is between 0 and 1"),
        (
            {"labels": changed(LABELS, transaction_id=lambda e: "CB-00" + e["transaction_id"][1:])},
            "those of scores look like `a9`, and those of labels like `A-09`",
        ),
        (
            {"labels": changed(LABELS, transaction_id=lambda e: e["transaction_id"] + "7")},
            "no label's id matches a score's",
        ),
    ],
)
def test_a_mistake_is_named_once(findings, setup, words):
    (problem,) = [line for line in findings(**setup) if line.startswith("problem")]
    assert words in problem


def test_a_few_rejects_are_a_warning_with_a_place_and_no_content(findings):
    found = findings([*SCORES, b'{"card": "4111111111111111'])
    (warning,) = [line for line in found if not line.startswith("ok")]
    assert warning.startswith("warning")
    assert "1 of 301 sampled" in warning
    assert "partition 0, offset 100" in warning
    assert "4111" not in warning


def test_empty_topics_are_no_problem(findings):
    assert [line.split()[0] for line in findings([], [])] == ["ok", "ok", "warning", "warning", "ok"]


def test_a_long_topic_is_sampled_at_both_ends(findings, monkeypatch):
    monkeypatch.setattr(sample, "_FROM_EACH_END", 30)
    found = findings()
    assert all(line.startswith("ok") for line in found)
    assert "about 1,400 scores a day" in found[-1]


@pytest.mark.parametrize(
    ("form", "words"), [("json", "looks like Avro"), ("avro", "scores.fields.score: prob")]
)
def test_avro(findings, form, words):
    types = {"transaction_id": "string", "timestamp": "long", "prob": "double"}
    schema = {"type": "record", "name": "S", "fields": [{"name": n, "type": t} for n, t in types.items()]}
    with SchemaRegistry() as registry:
        schema_id = registry.register(schema)
        scores = [registry.encode(schema_id, event | {"prob": 0.1}) for event in SCORES]
        found = findings(
            scores, kafka={"schema_registry": {"url": registry.url}}, scores_section={"format": form}
        )
    (problem,) = [line for line in found if line.startswith("problem")]
    assert words in problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"transaction_id;timestamp\nt60;{START + 900}\n", "ok ids of"),
        (f"reference;timestamp\nt60;{START + 900}\n", "problem directory"),
        ("transaction_id;timestamp\nt60;soon\n", "problem directory"),
    ],
)
def test_a_watched_directory(findings, tmp_path, text, expected):
    (tmp_path / "chargebacks.csv").write_text(text)
    found = findings(labels_section={"feeds": [{"directory": tmp_path, "all_fraud": True}]})
    assert found[-2].startswith(expected)

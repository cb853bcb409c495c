import re
from pathlib import Path

import pytest

from monitor.config.load import load_config
from monitor.errors import UserError
from monitor.times import DAY

LEAST = "scores: {threshold: 0.5}\nlabels: {maturity: 30d}\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        (tmp_path / "config.yaml").write_text(text, encoding)
        return load_config(tmp_path / "config.yaml")

    return loaded


def test_defaults(load):
    config = load(LEAST, "utf-8-sig")
    assert (config.kept_for, config.http.host, config.costs, config.segments) == (
        65 * DAY,
        "127.0.0.1",
        None,
        [],
    )


def test_the_environment_overrides_one_setting_and_keeps_its_neighbours(load, monkeypatch):
    monkeypatch.setenv("FRAUD_MONITOR_LABELS__UNLABELLED", "unknown")
    monkeypatch.setenv("FRAUD_MONITOR_WINDOWS", '["24h"]')
    config = load(LEAST)
    assert (config.labels.unlabelled, config.labels.maturity, config.windows[0].text) == (
        "unknown",
        30 * DAY,
        "24h",
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (LEAST + "window: [1d]", "window: no such setting; did you mean `windows`?"),
        ("scores: {threshold: 0.5}", "labels.maturity: is required"),
        (
            LEAST + "retention: 36d",
            "retention is less than labels.maturity (30d) plus the longest window (7d)",
        ),
        (LEAST + "windows: [7]", "windows.0: write a number and one of the units"),
        (LEAST + "windows: [1d, 24h]", "one length twice"),
        (LEAST + "scores: {threshold: 0.9}", "line 3, is not valid YAML: `scores` is set twice"),
        ("- a list", "must hold settings"),
    ],
)
def test_a_mistake_is_named(load, text, said):
    with pytest.raises(UserError, match=re.escape(said)):
        load(text)


@pytest.mark.parametrize(
    "line", ["http: {token: [hunter2]}", "http: {tokne: hunter2}", 'http: {token: "hunter2}']
)
def test_no_error_shows_a_secret(load, line):
    with pytest.raises(UserError) as raised:
        load(LEAST + line)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("config/*.yaml")), ids=lambda path: path.name
)
def test_the_shipped_examples_load(path):
    assert load_config(path).labels.maturity >= DAY

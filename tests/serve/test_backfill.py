"""`replay --openmetrics`, as its user runs it."""

import json
import subprocess
from itertools import pairwise

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from monitor.times import HOUR, MINUTE, SECOND, wall_clock
from tests.support.running import COMMAND

MIDNIGHT = 1_767_225_600
MODEL = 'a "b"\\ 1} 2'


def write_events(folder, times):
    rows = (
        {"transaction_id": n, "timestamp": time, "score": n % 10 / 10, "is_fraud": n % 7 == 0, "model": MODEL}
        for n, time in enumerate(times)
    )
    (folder / "scores.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "config.yaml").write_text("{scores: {threshold: 0.5}, labels: {maturity: 1d}, windows: [1d]}")


def replay(folder, *options):
    command = [COMMAND, "replay", "scores.jsonl", "-c", "config.yaml", "--json", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def samples_in(path, name, **labels):
    """Through a strict parser, which refuses a file that is out of order."""
    return [
        sample
        for family in text_string_to_metric_families(path.read_text())
        for sample in family.samples
        if sample.name == f"fraud_monitor_{name}" and labels.items() <= sample.labels.items()
    ]


def test_each_step_holds_what_a_replay_until_then_says(tmp_path):
    write_events(tmp_path, range(MIDNIGHT + 100, MIDNIGHT + 3 * 86400, 500))
    assert replay(tmp_path, "--openmetrics", "past.om", "--step", "12h").returncode == 0
    found = samples_in(tmp_path / "past.om", "auc", view="observed", model=MODEL, job="fraud-monitor")
    by_time = {float(sample.timestamp): sample.value for sample in found}
    assert list(by_time)[:5] == [MIDNIGHT + 43200 * step for step in range(1, 6)]
    then = json.loads(replay(tmp_path, "--until", "2026-01-03T00:00:00Z").stdout)
    [window] = [window for window in then["windows"] if window["view"] == "observed"]
    assert by_time[MIDNIGHT + 2 * 86400] == pytest.approx(window["metrics"]["auc"]["value"])
    assert {path.name for path in tmp_path.iterdir()} == {"scores.jsonl", "config.yaml", "past.om"}


def test_the_last_three_hours_are_left_to_prometheus(tmp_path):
    now = wall_clock()
    write_events(tmp_path, [time // SECOND for time in range(now - 8 * HOUR, now, MINUTE)])
    assert replay(tmp_path, "--openmetrics", "past.om", "--step", "1h").returncode == 0
    times = [float(sample.timestamp) * SECOND for sample in samples_in(tmp_path / "past.om", "scores_total")]
    assert {later - earlier for earlier, later in pairwise(times)} == {HOUR}
    assert now - 4 * HOUR < times[-1] < wall_clock() - 3 * HOUR


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--openmetrics", "scores.jsonl"], "is not an earlier backfill"),
        (["--openmetrics", "nowhere/past.om"], "Cannot write nowhere/past.om"),
        (["--openmetrics", "past.om", "--step", "soon"], "--step"),
        (["--openmetrics", "past.om", "--step", "2d"], "--step"),
    ],
)
def test_a_mistake_is_told_and_nothing_is_lost(tmp_path, options, message):
    write_events(tmp_path, [MIDNIGHT])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = replay(tmp_path, *options)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

"""`replay` and `demo`, through the installed command."""

import csv
import json
import re
import signal
import subprocess
import urllib.request

import pytest

from monitor.times import DAY, HOUR, iso
from tests.support.events import START, label, score
from tests.support.running import COMMAND

CONFIG = """
scores: {threshold: 0.5}
labels: {maturity: 1d}
windows: [24h]
segments: [shop]
costs: {false_negative: {fixed: 15, amount_rate: 1}}
"""


@pytest.fixture
def replay(tmp_path):
    values = {"a": 0.9, "b": 0.6, "c": 0.4, "d": 0.1}
    scores = [
        score(name, (n + 1) * HOUR, values[name], amount=10, shop="[red]x") for n, name in enumerate(values)
    ]
    tables = {
        "scores.csv": [*scores, scores[0] | {"score": "high"}],
        "labels.csv": [label(n, DAY) for n in "ac"],
    }
    for name, rows in tables.items():
        with (tmp_path / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    (tmp_path / "config.yaml").write_text(CONFIG)

    def replayed(*more):
        line = [COMMAND, "replay", "scores.csv", "labels.csv", "-c", "config.yaml", *more]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    return replayed


def test_replay_gives_the_figures_as_json_and_keeps_nothing(replay, tmp_path):
    result = json.loads(replay("--until", iso(START + 2 * DAY), "--json").stdout)
    [mature] = [entry for entry in result["windows"] if entry["view"] == "mature" and not entry["segment"]]
    assert (result["as_of"], mature["window"], mature["transactions"]) == ("2022-01-10T00:00:00Z", "24h", 4)
    assert [mature["metrics"][key]["value"] for key in ("auc", "tpr", "fpr", "cost")] == [0.75, 0.5, 0.5, 25]
    assert (result["counts"]["scores"], result["counts"]["rejected_scores"]) == (4, 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.yaml", "labels.csv", "scores.csv"]


def test_replay_prints_tables_in_which_users_text_stays_text(replay):
    printed = replay("--until", "2022-01-10").stdout
    assert re.search(r"AUC +0\.750", printed)
    assert "shop=[red]x" in printed
    assert "week by week" in printed
    assert re.search(r"scores\.csv.*6", printed)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--until", "yesterday"], "is not a time"),
        (["--until", "2999-01-01", "--state", "kept"], "in the future"),
        (["--state", "config.yaml"], "Cannot write"),
        (["-c", "absent.yaml"], "Cannot read the config"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(replay, arguments, said):
    result = replay(*arguments)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert said in result.stderr


def test_the_demo_catches_its_drift_and_serves_until_stopped():
    with subprocess.Popen([COMMAND, "demo", "--port", "0"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            printed = ""
            while "Ctrl-C" not in printed and (line := demo.stdout.readline()):
                printed += line
            url = re.search(r"http://127.0.0.1:\d+", printed)[0]
            for path, text in {
                "/": "RecallDrop",
                "/review": "threshold",
                "/metrics": "fraud_monitor_auc{",
            }.items():
                with urllib.request.urlopen(url + path) as reply:
                    assert text in reply.read().decode()
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0
    mature_recall = [int(found) for found in re.findall(r"^ 2023\S+(?: +\d+%){3} +(\d+)%", printed, re.M)]
    assert mature_recall[0] - mature_recall[-1] >= 10
    [caught] = re.findall(r"^(\S+) \S+ UTC  RecallDrop", printed, re.M)
    assert "2023-03-13" < caught < "2023-04-12", "it should not have to wait for maturity"


@pytest.mark.parametrize(("last_label", "end"), [(23 * HOUR, 23 * HOUR), (400 * DAY, 5 * HOUR)])
def test_a_last_label_ends_the_replay_unless_it_is_a_stray(replay, tmp_path, last_label, end):
    stamps = [5 * HOUR - n for n in range(30)] + [last_label]
    rows = "".join(f"a,{iso(START + stamp)},1\n" for stamp in stamps)
    (tmp_path / "labels.csv").write_text("transaction_id,timestamp,is_fraud\n" + rows)
    assert json.loads(replay("--json").stdout)["as_of"] == iso(START + end)

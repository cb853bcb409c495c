"""The installed `review`: from files, from stored state, and from a running monitor."""

import json
import subprocess

import pyarrow.parquet as pq
import pytest
import yaml

from monitor.simulator.events import all_events
from monitor.simulator.scenarios import scenario, settings_for
from tests.support.programs import free_port
from tests.support.reviews import QUICK
from tests.support.running import COMMAND, Running

STREAM = scenario("threshold-high", **QUICK | {"per_day": 1000, "fraud_rate": 0.05})
FILES = ("scores.parquet", "labels.parquet", "-c", "files.yaml")
ADVICE = ("verdict", "deployed_threshold", "recommended_threshold", "weekly_saving", "sentence", "candidates")


def command(folder, *arguments):
    return subprocess.run([COMMAND, *arguments], cwd=folder, capture_output=True, text=True, check=False)


def advice(folder, *arguments):
    done = command(folder, "review", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return {key: json.loads(done.stdout)[key] for key in ADVICE}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the stream's files, its config, and the state that a replay left."""
    folder, events = tmp_path_factory.mktemp("review"), all_events(STREAM)
    pq.write_table(events.scores, folder / "scores.parquet")
    pq.write_table(events.labels, folder / "labels.parquet")
    (folder / "files.yaml").write_text(yaml.safe_dump(settings_for(STREAM)))
    assert command(folder, "replay", *FILES, "--state", "state").returncode == 0
    return folder


def test_files_and_stored_state_give_the_same_advice(folder):
    from_files = advice(folder, *FILES)
    assert from_files["verdict"] == "lower" and not list(folder.glob("*.html"))
    done = command(folder, "review", "-c", "files.yaml")
    assert from_files["sentence"] in done.stdout
    assert from_files["sentence"] in (folder / done.stdout.split()[-1]).read_text()


def test_a_running_monitor_is_asked_and_keeps_a_weekly_copy(folder):
    stored = advice(folder, "-c", "files.yaml")
    absent_broker = {"kafka": {"bootstrap_servers": [f"127.0.0.1:{free_port()}"]}}
    with Running(folder, settings_for(STREAM) | absent_broker) as monitor:
        monitor.until(lambda snapshot: list(folder.glob("state/reviews/*.html")))
        assert advice(folder, "-c", "config.yaml", "-o", "asked.csv") == stored
        assert monitor.stop() == 0
    assert (folder / "asked.csv").read_text(encoding="utf-8-sig").startswith("model,segment,value,threshold")


def test_a_mistake_is_one_message(folder):
    done = command(folder, "review", "-c", "files.yaml", "-o", "no/such/page.html")
    assert (
        done.returncode == 2
        and "Cannot write no/such/page.html" in done.stderr
        and "Traceback" not in done.stderr
    )

"""What becomes of the state when things go wrong, through the installed command and a real broker."""

import json
import random
import subprocess

import duckdb
import pytest

from monitor.times import HOUR, SECOND
from tests.support.events import label, score
from tests.support.programs import program
from tests.support.running import COMMAND, Running, messages_read


def scores(numbers):
    rng = random.Random(numbers[0])
    return [score(n, n * SECOND, rng.random(), amount=rng.random()) for n in numbers]


def command(monitor, *arguments):
    line = [COMMAND, *map(str, arguments), "-c", monitor.config.name]
    return subprocess.run(line, cwd=monitor.directory, capture_output=True, text=True, timeout=120)


def assert_refused(result, said):
    assert (result.returncode, "Traceback" in result.stderr) == (2, False), result.stderr
    assert said in result.stderr


@pytest.fixture
def settings(broker):
    topic, feed = broker.new_topic("scores"), broker.new_topic("labels")
    broker.produce(topic, [*scores(range(1000)), b"{cut off"])
    broker.produce(feed, [label(n, HOUR // 2) for n in range(0, 1000, 100)])
    return {
        "kafka": {"bootstrap_servers": [broker.address]},
        "scores": {"topic": topic, "threshold": 0.5},
        "labels": {"maturity": "1d", "feeds": [{"topic": feed}]},
        "windows": ["1d"],
    }


@pytest.fixture
def stopped(tmp_path, settings):
    with Running(tmp_path, settings) as monitor:
        monitor.until_read(1011)
        assert monitor.stop() == 0
    return monitor


def test_a_second_process_is_refused_while_backup_and_rejects_work(tmp_path, broker, settings):
    with Running(tmp_path / "first", settings) as first:
        first.until_read(1011)
        assert_refused(command(first, "run"), "Another process is using the state")
        [reject] = json.loads(command(first, "rejects", "--json").stdout)
        assert "offset 1000" in reject["place"]
        assert command(first, "backup", tmp_path / "it's a copy").returncode == 0
        assert_refused(command(first, "backup", tmp_path / "it's a copy"), "Name a new file")
        assert_refused(command(first, "restore", tmp_path / "it's a copy"), "already holds state")
        broker.produce(settings["scores"]["topic"], scores(range(900, 2000)))
        undisturbed = first.until(
            lambda now: messages_read(now) == 2111 and now["as_of"] > "2022-01-08T00:33"
        )

    second = Running(tmp_path / "second", settings)
    assert_refused(command(second, "restore", second.config), "config.yaml")
    assert command(second, "restore", tmp_path / "it's a copy").returncode == 0
    assert "offset 1000" in command(second, "rejects").stdout
    with second:
        restored = second.until(
            lambda now: messages_read(now) == 2111 and now["as_of"] == undisturbed["as_of"]
        )
    assert (restored["counts"], restored["windows"]) == (undisturbed["counts"], undisturbed["windows"])


@pytest.mark.parametrize(("limit", "more"), [(200_000, 50_000), (2500, 1)], ids=["rows", "database"])
def test_a_full_disk_ends_the_process_and_loses_nothing(tmp_path, broker, settings, stopped, limit, more):
    """No file may grow past the limit. The rows outgrow the first, and any commit the second."""
    broker.produce(settings["scores"]["topic"], scores(range(1000, 1000 + more)))
    # Not `preexec_fn`: a fork of this process, with the threads that other tests left in it, can crash.
    with Running(tmp_path, settings, under=[program("prlimit"), f"--fsize={limit}"]) as full:
        assert full.process.wait(120) == 2
    assert "is full" in full.log
    assert "Traceback" not in full.log
    with Running(tmp_path, settings) as roomy:
        counts = roomy.until_read(1011 + more)["counts"]
    assert (counts["scores"], counts["duplicate_scores"]) == (1000 + more, 0)


@pytest.mark.parametrize("damage", ["header", "blocks", "cut", "emptied"])
def test_a_damaged_file_is_reported_and_left_as_it_is(tmp_path, stopped, damage):
    path = tmp_path / "state/ledger.duckdb"
    content = bytearray(path.read_bytes())
    if damage == "blocks":
        content[20_000::5000] = bytes(byte ^ 1 for byte in content[20_000::5000])
    else:
        content = {"header": bytes(100) + content[100:], "cut": content[:50_000], "emptied": b""}[damage]
    path.write_bytes(content)
    assert_refused(command(stopped, "run"), "is damaged")
    assert path.read_bytes() == content


def test_damaged_rows_give_no_figure(tmp_path, stopped):
    path = next((tmp_path / "state/rows").glob("scores-*"))
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert_refused(command(stopped, "run"), f"{path.name} is damaged")


def test_state_from_a_newer_release_is_refused(tmp_path, stopped):
    with duckdb.connect(tmp_path / "state/ledger.duckdb") as db:
        db.execute("UPDATE state SET value = '99' WHERE key = 'format'")
    assert_refused(command(stopped, "run"), "state format 99, from a newer fraud-monitor")

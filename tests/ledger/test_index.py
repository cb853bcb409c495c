"""The id index at a small scale, so that files, merging and rebuilding all come into play."""

import random

import pytest

from monitor.ledger.storage import index, index_file
from monitor.times import DAY, HOUR, MINUTE
from tests.support.events import Monitor, configured, label, score

ROWS = 1500


@pytest.fixture
def monitor(tmp_path, monkeypatch):
    for module, name, small in (
        (index, "BLOCK", 64),
        (index, "GENERATION", 256),
        (index_file, "GENERATION", 256),
        (index_file, "_PAGE", 4),
        (index_file, "_PAGES_AT_ONCE", 7),
    ):
        monkeypatch.setattr(module, name, small)
    monitor = Monitor(tmp_path, configured(windows=["2d"], retention="4d"))
    for first in range(0, ROWS, 300):
        monitor.send(
            *(score(n, n * MINUTE, 0.9) for n in range(first, first + 300)), now=(first + 300) * MINUTE
        )
    return monitor


def files_of(monitor):
    return sorted((monitor.folder / "index").iterdir())


def assert_every_row_is_found(monitor):
    chosen = random.Random(0).sample(range(ROWS), 400)
    monitor.send(*(label(n, 26 * HOUR) for n in chosen), now=27 * HOUR)
    monitor.send(*(score(n, n * MINUTE + HOUR) for n in range(ROWS)), now=27 * HOUR)
    assert monitor.counts == {"scores": ROWS, "duplicate_scores": ROWS, "labels": 400}
    assert monitor.figures(window="2d")["true_positives"] == 400


def test_old_files_are_merged(monitor):
    assert len(files_of(monitor)) < ROWS // 64 / 2
    assert_every_row_is_found(monitor)


def test_missing_cut_and_altered_files_are_made_again(monitor):
    missing, cut, altered = files_of(monitor)[:3]
    missing.unlink()
    cut.write_bytes(cut.read_bytes()[:101])
    altered.write_bytes(altered.read_bytes()[::-1])
    monitor.restart()
    assert_every_row_is_found(monitor)


def test_files_go_with_their_rows(monitor):
    monitor.send(now=10 * DAY)
    monitor.restart()
    assert files_of(monitor) == []

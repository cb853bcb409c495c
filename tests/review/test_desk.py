"""Reviews of a running monitor, and the weekly copies."""

from contextlib import closing, contextmanager
from dataclasses import replace
from threading import Event

import pytest

from monitor.review.desk import Desk, WeeklyCopies
from monitor.service import opened
from monitor.simulator.scenarios import config_for, scenario
from monitor.simulator.source import SimulatedSource
from monitor.times import DAY
from tests.support.reviews import QUICK


@pytest.fixture(scope="module")
def history():
    """The ledger, and its snapshot every few days of a stream that begins on Monday 2023-01-02."""
    stream = scenario("quiet", **QUICK | {"per_day": 200, "days": 24})
    config = config_for(stream, segments=[], windows=["7d"])
    with opened(config, None) as engine:
        yield (
            engine.ledger,
            [engine.snapshot() for _ in engine.consume(SimulatedSource(stream, config, 4 * DAY))],
        )


def follow(copies, snapshots):
    for snapshot in snapshots:
        with closing(copies):
            copies.turn(snapshot)


def test_a_copy_is_written_when_a_week_ends_and_only_the_newest_are_kept(history, tmp_path):
    ledger, snapshots = history
    folder = tmp_path / "reviews"
    follow(WeeklyCopies(Desk(ledger.reader), folder, 2), snapshots[:1])
    assert not folder.exists()
    follow(WeeklyCopies(Desk(ledger.reader), folder, 2), snapshots)
    assert sorted(path.name for path in folder.iterdir()) == [
        "review-2023-01-16.html",
        "review-2023-01-23.html",
    ]

    newest = folder / "review-2023-01-23.html"
    assert "Weekly threshold review" in newest.read_text()
    newest.write_text("as it was at the meeting")
    follow(WeeklyCopies(Desk(ledger.reader), folder, 2), snapshots[-1:])
    assert newest.read_text() == "as it was at the meeting"


def test_a_copy_that_cannot_be_written_is_one_warning(history, tmp_path, caplog):
    ledger, snapshots = history
    (tmp_path / "reviews").write_text("a file is in the way")
    follow(WeeklyCopies(Desk(ledger.reader), tmp_path / "reviews", 2), snapshots)
    assert [record.levelname for record in caplog.records] == ["WARNING"]


def test_the_engine_does_not_wait_for_a_copy(history, tmp_path):
    ledger, snapshots = history
    go_on = Event()

    @contextmanager
    def slow_reader():
        assert go_on.wait(30)
        with ledger.reader() as reader:
            yield reader

    with closing(WeeklyCopies(Desk(slow_reader), tmp_path, 2)) as copies:
        copies.turn(snapshots[-1])
        copies.turn(snapshots[-1])
        go_on.set()
    assert [path.name for path in tmp_path.iterdir()] == ["review-2023-01-23.html"]


def test_the_same_question_is_answered_once(history):
    ledger, snapshots = history
    desk, last = Desk(ledger.reader), snapshots[-1]
    first = desk.review(last)
    assert desk.review(last) is first
    assert desk.review(replace(last), fresh=True) is not first
    assert desk.review(last, until=snapshots[-2].as_of).as_of == snapshots[-2].as_of

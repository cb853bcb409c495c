import pytest

from monitor.times import DAWN, DAY, HOUR, MINUTE, SECOND
from tests.support.events import START, Monitor, configured, label, score

STEADY = [score(f"s{minute}", minute * MINUTE) for minute in range(61)]


@pytest.fixture
def monitor(tmp_path):
    return Monitor(tmp_path, configured())


def now_of(monitor):
    return monitor.engine.clock.now - START


def test_follows_the_newest_event_of_any_feed_and_never_goes_back(monitor):
    monitor.send(*STEADY, label("s1", 70 * MINUTE))
    assert now_of(monitor) == 70 * MINUTE
    monitor.send(score("late", -START + SECOND * 10**9))
    assert now_of(monitor) == 70 * MINUTE


def test_a_backlog_holds_it_until_it_is_read(monitor):
    monitor.send(*STEADY, held_at=DAWN)
    assert monitor.engine.snapshot().as_of is None
    monitor.send(held_at=START + 10 * MINUTE)
    assert monitor.figures()["transactions"] == 11
    monitor.restart()
    monitor.send()
    assert now_of(monitor) == HOUR


@pytest.mark.parametrize("ahead", [DAY, 400 * DAY])
def test_one_stray_stamp_empties_no_window(monitor, ahead):
    monitor.send(*STEADY[:30], score("stray", ahead), *STEADY[30:])
    monitor.send(score("stray", ahead), score("stray", ahead, model="shadow"))
    assert now_of(monitor) == HOUR
    assert monitor.figures()["transactions"] == 61


def test_a_stray_first_event_does_not_set_the_clock(monitor):
    monitor.send(score("stray", 400 * DAY))
    monitor.send(*STEADY)
    assert now_of(monitor) == HOUR


def test_a_jump_is_believed_once_others_bear_it_out(monitor):
    monitor.send(*STEADY, score("a", 3 * DAY))
    monitor.restart()
    monitor.send(score("b", 3 * DAY))
    assert now_of(monitor) == HOUR
    monitor.send(score("c", 3 * DAY + SECOND))
    assert now_of(monitor) == 3 * DAY + SECOND


def test_a_slow_stream_is_not_all_strays(monitor):
    monitor.send(*(score(f"s{day}", day * DAY) for day in range(10)))
    assert now_of(monitor) == 9 * DAY


def test_a_thousand_events_at_one_instant(monitor):
    monitor.send(*STEADY)
    monitor.send(*(score(f"burst{n}", 5 * HOUR) for n in range(1000)))
    assert monitor.figures()["transactions"] == 1061

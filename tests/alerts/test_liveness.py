"""The alerts that also watch the wall clock. Here the tests turn that clock."""

import pytest

from monitor.events.batch import Gap
from monitor.sources.source import Reading
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.support.data_alerts import only
from tests.support.events import START, Monitor, configured, label, score

LIVENESS = ("ScoresStopped", "RejectsHigh", "DataGap", "ConsumerLagging")
WALL = START + 400 * DAY  # so every event is old, as in a backlog


class Live(Monitor):
    def scores(self, start, end, value=0.1):
        self.send(*(score(after, after, value) for after in range(start, end, SECOND)))

    def at(self, minute, heard=None, lag=0, problem=None):
        """The state of each alert after a look at that minute. By default scores were just heard."""
        lags = {} if lag is None else {("scores", 0): lag}
        reading = Reading(problem, lags, {"scores": WALL + (minute if heard is None else heard) * MINUTE})
        self.engine.watch(reading, WALL + minute * MINUTE)
        return [(alert.name, alert.resolved_at is None) for alert in self.engine.alerts.all()]


@pytest.fixture
def live(tmp_path):
    monitor = Live(tmp_path, configured(alerts=only(*LIVENESS)))
    monitor.scores(0, 62 * MINUTE)
    yield monitor
    monitor.close()


def test_a_silent_topic_pages_once_and_only_a_score_resolves_it(live):
    assert live.at(9, heard=0) == []
    assert live.at(11, heard=0) == [("ScoresStopped", True)]
    live.restart()
    assert live.at(20) == [("ScoresStopped", True)]
    live.send(*(label(number, 80 * MINUTE + number) for number in range(5)))
    assert live.at(21, heard=20) == [("ScoresStopped", True)]
    live.scores(2 * HOUR, 2 * HOUR + SECOND)
    assert live.at(60) == [("ScoresStopped", False)]
    live.scores(2 * HOUR + SECOND, 2 * HOUR + 11 * MINUTE)  # now event time shows the same silence
    assert live.at(71) == [("ScoresStopped", False)]


def test_a_stopped_broker_pages_and_a_quick_restart_does_not(live):
    problem = "Kafka cannot be reached."
    assert live.at(0, problem=problem) == live.at(1, problem=problem) == live.at(2) == []
    live.at(3, problem=problem)
    assert live.at(5, problem=problem) == [("ScoresStopped", True)]
    assert problem in live.engine.alerts.all()[0].summary
    live.restart()
    assert live.at(6, lag=None) == [("ScoresStopped", True)]
    assert live.at(7) == [("ScoresStopped", False)]


def test_a_topic_that_never_had_a_score_pages(tmp_path):
    live = Live(tmp_path, configured())
    assert live.at(11, heard=0) == [("ScoresStopped", True)]
    live.scores(0, MINUTE)
    assert live.at(12) == [("ScoresStopped", False)]


def test_a_set_silence_replaces_the_learned_one(live):
    live.restart(configured(alerts=only(*LIVENESS, scores_silence="3h")))
    assert live.at(170, heard=0) == []
    assert live.at(181, heard=0) == [("ScoresStopped", True)]


def test_catching_up_on_an_old_backlog_raises_nothing(live):
    for minute in range(0, 60, 10):
        live.send(*(label(number, HOUR) for number in range(100)))  # the scores wait their turn
        assert live.at(minute, heard=0, lag=10**6 - 10 * minute) == []


def test_a_growing_backlog_is_a_ticket_until_it_is_read(live):
    assert live.at(0, lag=5000) == live.at(9, lag=9000) == []
    assert live.at(10, lag=10_000) == [("ConsumerLagging", True)]
    live.restart()
    assert (
        live.at(11, lag=None) == live.at(12, lag=8000) == live.at(23, lag=4000) == [("ConsumerLagging", True)]
    )
    assert live.at(24) == [("ConsumerLagging", False)]


def test_a_busy_topic_always_has_some_lag(live):
    for minute in range(62, 90, 2):
        live.scores(minute * MINUTE, (minute + 2) * MINUTE)
        assert live.at(minute, lag=minute - 60) == []


def test_it_pages_when_every_score_is_rejected_and_event_time_stands_still(live):
    live.at(0)
    live.scores(62 * MINUTE, 64 * MINUTE, value=7)
    assert live.at(2) == [("RejectsHigh", True)]
    live.scores(64 * MINUTE, 2 * HOUR)
    assert live.at(60) == [("RejectsHigh", False)]


def test_a_gap_pages_for_an_hour_and_never_again(live):
    live.send(gaps=[Gap("labels", START, START + HOUR, "its offsets expired")])
    assert live.at(0) == [("DataGap", True)]
    live.send(gaps=[Gap("labels", START, START + 2 * HOUR, "its offsets expired")])
    live.restart()
    assert live.at(1) == live.at(60) == [("DataGap", True)]
    assert live.at(62) == [("DataGap", False)]
    live.restart()
    assert live.at(63) == [("DataGap", False)]

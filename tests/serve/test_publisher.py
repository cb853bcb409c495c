"""When snapshots are made, on a clock that only they and the test move."""

import pytest

from monitor.serve import publisher
from monitor.serve.board import Board
from tests.support.events import configured


class Loop:
    """A turn each second. `made` has the time of each snapshot, and whether it had segments."""

    def __init__(self, monkeypatch, totals_cost, segments_cost):
        self.time, self.made, self._costs = 0.0, [], {False: totals_cost, True: totals_cost + segments_cost}
        monkeypatch.setattr(publisher, "monotonic", lambda: self.time)
        self._publisher = publisher.Publisher(Board(configured(segments=["country"]), None, None), self._make)

    def _make(self, *, segments):
        self.made.append((self.time, segments))
        self.time += self._costs[segments]

    def turns(self, count, *, changed=True, backlog=False):
        self.made.clear()
        for _ in range(count):
            self.time += 1
            self._publisher.turn(changed=changed, idle=not changed, backlog=backlog)
        return [segments for _, segments in self.made]


def test_cheap_totals_follow_every_batch_and_segments_keep_to_their_share(monkeypatch):
    loop = Loop(monkeypatch, 0.05, 0.5)
    made = loop.turns(1000)
    assert len(made) == 1000
    assert 0.55 * sum(made) == pytest.approx(0.02 * loop.time, abs=3)


def test_dear_totals_leave_most_of_the_time_to_ingest(monkeypatch):
    loop = Loop(monkeypatch, 3, 0)
    assert 0.2 < 3 * len(loop.turns(1000)) / loop.time < 0.3


def test_a_backlog_comes_first_and_its_end_shows_at_once(monkeypatch):
    loop = Loop(monkeypatch, 0.1, 5)
    assert loop.turns(35, backlog=True) == [False] * 3
    assert loop.turns(1) == [False]


def test_a_rest_brings_the_segments_up_to_date_and_then_costs_nothing(monkeypatch):
    loop = Loop(monkeypatch, 0.1, 60)
    loop.turns(5)
    assert loop.turns(100, changed=False) == [True]

"""When to make the next snapshot: as often as is cheap, and in full as soon as ingest rests."""

from time import monotonic
from typing import Protocol

from monitor.serve.board import Board
from monitor.snapshot import Snapshot
from monitor.times import wall_clock

_TOTALS_SHARE = 0.1  # of the time
_LONGEST_PAUSE = 3  # seconds, unless a snapshot itself takes over half of that
_SEGMENTS_SHARE = 0.03
_SEGMENTS_BURST = 2  # seconds that quiet times can save up


class _Snapshots(Protocol):
    def __call__(self, *, segments: bool) -> Snapshot: ...


class Publisher:
    def __init__(self, board: Board, make: _Snapshots) -> None:
        self._board, self._make = board, make
        board.snapshot = make(segments=False)
        board.fresh_at = wall_clock()
        self._totals_behind, self._segments_behind = False, bool(board.config.segments)
        self._was_idle = False
        self._totals_due = self._last_turn = monotonic()
        self._totals_cost = 0.0
        self._segments_credit = float(_SEGMENTS_BURST)

    def turn(self, *, changed: bool, idle: bool) -> None:
        started = monotonic()
        earned = _SEGMENTS_SHARE * (started - self._last_turn)
        self._segments_credit = min(self._segments_credit + earned, _SEGMENTS_BURST)
        self._totals_behind |= changed
        self._segments_behind |= changed and bool(self._board.config.segments)
        segments = self._segments_behind and (self._segments_credit > 0 or (idle and self._was_idle))
        if (self._totals_behind or segments) and (idle or started >= self._totals_due):
            self._publish(segments)
        self._last_turn, self._was_idle = started, idle
        self._board.turned_at = wall_clock()
        if not self._totals_behind:
            self._board.fresh_at = self._board.turned_at

    def _publish(self, segments: bool) -> None:
        started = monotonic()
        self._board.snapshot = self._make(segments=segments)
        cost = monotonic() - started
        self._totals_behind = False
        if segments:
            self._segments_behind = False
            self._segments_credit = max(self._segments_credit - cost, -_SEGMENTS_BURST)
        else:
            self._totals_cost = cost
        pause = min(self._totals_cost / _TOTALS_SHARE, max(_LONGEST_PAUSE, 3 * self._totals_cost))
        self._totals_due = started + pause

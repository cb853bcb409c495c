"""When to make the next snapshot: as often as is cheap, and in full as soon as ingest rests."""

from time import monotonic
from typing import Protocol

from monitor.serve.board import Board
from monitor.snapshot import Snapshot
from monitor.times import wall_clock

_TOTALS_SHARE = 0.25  # of the time, at most
_BACKLOG_SHARE = 0.1
_BACKLOG_PAUSE = 10  # seconds, at least
_SEGMENTS_SHARE = 0.02
_SEGMENTS_BURST = 2  # seconds that quiet times can save up


class _Snapshots(Protocol):
    def __call__(self, *, segments: bool) -> Snapshot: ...


class Publisher:
    def __init__(self, board: Board, make: _Snapshots) -> None:
        self._board, self._make = board, make
        board.snapshot = make(segments=False)
        board.fresh_at = wall_clock()
        self._totals_behind, self._segments_behind = False, bool(board.config.segments)
        self._was_idle = self._was_backlog = False
        self._published = self._last_turn = monotonic()
        self._totals_cost = 0.0
        self._segments_credit = float(_SEGMENTS_BURST)

    def turn(self, *, changed: bool, idle: bool, backlog: bool = False) -> None:
        """In a backlog the figures are about the past, so catching up comes first."""
        started = monotonic()
        earned = _SEGMENTS_SHARE * (started - self._last_turn)
        self._segments_credit = min(self._segments_credit + earned, _SEGMENTS_BURST)
        self._totals_behind |= changed
        self._segments_behind |= changed and bool(self._board.config.segments)
        rested = idle and self._was_idle
        hurried = backlog or self._was_backlog
        segments = self._segments_behind and not hurried and (self._segments_credit > 0 or rested)
        pause = self._totals_cost / _TOTALS_SHARE
        if backlog:
            pause = max(self._totals_cost / _BACKLOG_SHARE, _BACKLOG_PAUSE)
        elif idle or self._was_backlog:
            pause = 0
        if (self._totals_behind or segments) and started >= self._published + pause:
            self._publish(segments, backlog)
        self._last_turn, self._was_idle, self._was_backlog = started, idle, backlog
        self._board.turned_at = wall_clock()
        if not self._totals_behind:
            self._board.fresh_at = self._board.turned_at

    def _publish(self, segments: bool, backlog: bool) -> None:
        self._published = monotonic()
        self._board.snapshot = self._make(segments=segments)
        cost = monotonic() - self._published
        self._totals_behind = False
        if segments:
            self._segments_behind = False
            self._segments_credit = max(self._segments_credit - cost, -_SEGMENTS_BURST)
        else:
            # The snapshot that ends a backlog says nothing of what the next will cost.
            self._totals_cost = 0 if self._was_backlog and not backlog else cost

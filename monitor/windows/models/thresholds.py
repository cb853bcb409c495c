"""One model's thresholds. A change is one that stops as another starts; several at once are no change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from monitor.times import DAWN, DAY, HOUR, WEEK

MISSED_ROWS = 15  # that were due and did not come, before something counts as gone
_LEAST_SHARE = 0.02  # of a threshold whose end is a change
_MOST_REMEMBERED = 50


@dataclass
class Use:
    """The rows of one model or threshold, within a running total of all rows."""

    since: int
    total_before: int
    last: int = DAWN  # the end of its last hour
    rows: int = 0
    total_at_last: int = 0

    def add(self, hour: int, rows: int, total: int) -> None:
        self.last, self.rows, self.total_at_last = hour, self.rows + rows, total

    @property
    def share(self) -> float:
        return self.rows / (self.total_at_last - self.total_before)

    def missed(self, total: int) -> float:
        """The rows that it would have had since its last, at its usual share."""
        return (total - self.total_at_last) * self.share


class Thresholds:
    def __init__(self) -> None:
        self.sole: float | None = None
        self._uses: dict[float, Use] = {}
        self._total = 0
        self._timetabled_at = DAWN
        self._moved_at: dict[tuple[float, float], int] = {}

    def take(self, hour: int, rows: Sequence[dict[str, Any]]) -> list[tuple[int, float, float]]:
        """Takes an hour's deployments. Gives each change that is now clear: its time, from and to."""
        before = self._total
        self._total += sum(row["rows"] for row in rows)
        for row in rows:
            if row["threshold"] not in self._uses:
                self._uses[row["threshold"]] = Use(row["first"], before)
            self._uses[row["threshold"]].add(hour, row["rows"], self._total)
        changes = self._changes(hour) if len(self._uses) > len(rows) else []
        if hour - self._timetabled_at <= WEEK:
            self.sole = None
        elif len(self._uses) == 1:
            [self.sole] = self._uses
        elif sum(use.last - use.since > HOUR and use.last == hour for use in self._uses.values()) > 1:
            self.sole = None
        return changes

    def _changes(self, hour: int) -> list[tuple[int, float, float]]:
        changes = []
        for old, gone in list(self._uses.items()):
            if gone.missed(self._total) >= MISSED_ROWS and gone.share >= _LEAST_SHARE:
                begun = [
                    (use.rows, threshold)
                    for threshold, use in self._uses.items()
                    if use.since > max(gone.since + HOUR, gone.last - DAY) and use.last > gone.last
                ]
                rows, new = max(begun, default=(0, old))
                if rows >= MISSED_ROWS:
                    del self._uses[old]
                    # A move that keeps recurring is a timetable, such as a stricter threshold at night.
                    if hour - self._moved_at.get((old, new), DAWN) > WEEK + DAY:
                        changes.append((self._uses[new].since, old, new))
                    else:
                        self._timetabled_at = hour
                    self._moved_at[old, new] = hour
        recent = sorted(self._uses.items(), key=lambda item: -item[1].rows)[:_MOST_REMEMBERED]
        self._uses = {threshold: use for threshold, use in recent if hour - use.last <= WEEK}
        return changes

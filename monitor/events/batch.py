"""What a source hands to the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from monitor.events.schema import LABELS, REJECTS
from monitor.times import DUSK

_LARGE = 20_000


@dataclass(frozen=True)
class Gap:
    """Events of a feed, stamped between `start` and `end`, that are lost for good."""

    feed: str
    start: int
    end: int
    cause: str


@dataclass(frozen=True)
class Batch:
    """Rows stand in order of delivery: of two duplicates, the earlier row is kept."""

    scores: pa.Table
    labels: pa.Table = field(default_factory=LABELS.empty_table)
    rejects: pa.Table = field(default_factory=REJECTS.empty_table)
    ignored_labels: int = 0  # readable labels whose value the config maps to `ignored`
    gaps: Sequence[Gap] = ()
    # Where to carry on, as JSON by key. Stored with the rows; keys left out keep their stored value.
    positions: Mapping[str, Any] = field(default_factory=dict)
    # The time through which every partition with a backlog has been read: DAWN if one is unread.
    held_at: int = DUSK
    # A source that sees its whole stream, as files do, tells the time itself.
    now: int | None = None

    @property
    def in_backlog(self) -> bool:
        """It is large, and more is waiting."""
        return len(self.scores) >= _LARGE and (self.held_at < DUSK or self.now is not None)

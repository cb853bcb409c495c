"""The ledger's own small facts, stored as JSON with every batch."""

from dataclasses import dataclass, field
from typing import Any

from monitor.times import DAWN

COUNTS = (
    "scores",
    "duplicate_scores",
    "expired_scores",
    "rejected_scores",
    "labels",
    "rejected_labels",
    "ignored_labels",
    "unmatched_labels",  # the one count that is part of another, `labels`
)


@dataclass
class Notes:
    cycle: int = 0  # of the last batch, or the last matching
    matched: int = 0  # the last cycle whose rows have been matched with their labels
    summarised: int = 0  # the last cycle that `history` holds
    summarised_day: int = DAWN  # the clock then, in days
    expired_through: int = DAWN  # rows up to this time may be gone
    replayed_through: int = DAWN  # events up to this time came from files, not from the config's feeds
    replayed_feeds: list[str] = field(default_factory=list)  # what those files' labels were stored as
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    rejected: dict[str, dict[str, int]] = field(default_factory=dict)  # by feed and reason
    waiting_labels: int = 0  # stored and unmatched
    gaps: list[list[Any]] = field(default_factory=list)
    next_seq: dict[str, int] = field(default_factory=dict)  # by table
    index_files: dict[str, list[Any]] = field(default_factory=dict)  # by table

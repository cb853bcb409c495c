"""The ledger's own small facts, stored as JSON with every batch."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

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


class Version(NamedTuple):
    """How much had ever been stored at some moment. Nothing stored changes, so the rest is what is new."""

    batches: int = 0
    scores: int = 0
    labels: int = 0
    moves: int = 0


@dataclass
class Notes:
    batches: int = 0
    matched: Version = field(default_factory=Version)  # its labels and scores have had their effect
    summarised: Version = field(default_factory=Version)  # what the daily summaries hold
    summarised_day: int = DAWN  # the clock then, in days
    summarised_under: str = ""  # the settings that cells depend on
    like_rows_after: int = DAWN  # the summaries of later days are just what a tally of their rows would give
    expired_day: int = DAWN  # the clock at the last expiry, in days
    expired_through: int = DAWN  # rows up to this time are gone
    expired_unlabelled_through: int = DAWN  # and up to this one, before any label had come
    replayed_through: int = DAWN  # events up to this time came from files, not from the config's feeds
    replayed_feeds: list[str] = field(default_factory=list)  # what those files' labels were stored as
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    rejected: dict[str, dict[str, int]] = field(default_factory=dict)  # by feed and reason
    waiting_labels: int = 0  # stored and unmatched
    gaps: list[list[Any]] = field(default_factory=list)
    ends: dict[str, dict[str, int]] = field(default_factory=dict)  # by table
    index_files: dict[str, list[Any]] = field(default_factory=dict)  # by table

    def __post_init__(self) -> None:
        self.matched, self.summarised = Version(*self.matched), Version(*self.summarised)  # lists in JSON

"""What the engine asks of a source."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from monitor.events.batch import Batch


@dataclass(frozen=True)
class Reading:
    """How reading is going, by the wall clock."""

    problem: str | None = None  # why the source cannot read just now, such as an unreachable broker
    lag: Mapping[tuple[str, int], int] = field(default_factory=dict)  # messages, by topic and partition
    heard_at: Mapping[str, int] = field(default_factory=dict)  # by feed: its last message, or our start


class Source(Protocol):
    def batches(self, positions: Mapping[str, Any]) -> Iterator[Batch | None]:
        """Carries on from the stored positions. A live source yields None for each idle second.

        Asking for the next batch means that the last one is stored. Closing the iterator frees everything.
        """

    def reading(self) -> Reading:
        """Safe to call from any thread."""


class FiniteSource(Source, Protocol):
    @property
    def progress(self) -> float:
        """The share that has been delivered, from 0 to 1."""

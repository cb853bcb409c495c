"""What a detector is given, and what it answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from monitor.ledger.reader import Reader
from monitor.sources.source import Reading
from monitor.windows.models.lineage import Lineages


@dataclass(frozen=True)
class Finding:
    """That an alert's condition holds, or is clearly over. Without evidence either way, give no finding.

    An incident is a name, a model and a subject. A finding that repeats its state changes nothing.
    """

    time: int
    name: str
    firing: bool
    summary: str = ""  # whole sentences; the last change and the runbook link are added to it
    model: str = ""
    subject: str = ""
    segment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Waiting:
    """A detector that cannot work yet."""

    name: str
    model: str
    reason: str  # reads on from "cannot work yet, because"


class Detector:
    """Override `tick`, `watch` or both."""

    names: ClassVar[tuple[str, ...]]  # it does not run if all of these are off
    period: int | None = None  # ticks fall on its multiples, in event time

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        self.ledger = ledger
        self.config = ledger.config
        self.lineages = lineages
        self.state = state  # JSON, changed in place: saved with each tick, and with each finding of `watch`

    def tick(self, ticks: Sequence[int]) -> Iterable[Finding]:
        """Each tick comes once, in order. Judge it only by what is stamped at or before it."""
        return ()

    def watch(self, reading: Reading, wall_clock: int, now: int | None) -> Iterable[Finding]:
        """About once a second, in `run` only."""
        return ()

    def waiting(self) -> Iterable[Waiting]:
        """As of the last tick. Asked at every snapshot, so it reads nothing."""
        return ()

"""Where the engine's thread posts what HTTP threads serve."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from monitor.config.settings import Config
from monitor.ledger.reader import Reader
from monitor.review.desk import Desk
from monitor.snapshot import Snapshot
from monitor.sources.source import Reading


@dataclass
class Board:
    config: Config
    reading: Callable[[], Reading]
    reader: Callable[[], AbstractContextManager[Reader]]  # the ledger, without holding up ingest
    snapshot: Snapshot | None = None  # None while starting; replaced whole, never changed
    fresh_at: int = 0  # by the wall clock, when the snapshot was last known to hold all that is stored
    turned_at: int = 0  # by the wall clock, when the loop last came round
    desk: Desk = field(init=False)

    def __post_init__(self) -> None:
        self.desk = Desk(self.reader)

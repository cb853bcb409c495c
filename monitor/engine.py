"""One cycle for each batch, the same for every source."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from monitor.alerts.alerts import Alerts
from monitor.clock import Clock
from monitor.events.batch import Batch
from monitor.ledger.ledger import Ledger
from monitor.ledger.notes import Version
from monitor.snapshot import Snapshot
from monitor.sources.source import Reading, Source
from monitor.times import DAY
from monitor.windows.figures import WindowFigures
from monitor.windows.weeks import Weeks
from monitor.windows.windows import Windows

# Many ticks cost the detectors little more than one, and come out the same. So in a backlog they wait.
_MOST_UNJUDGED_ROWS = 16_000_000
# Summaries cost the same whenever they are made, so they are made while there is a source to wait for.
_MOST_UNSUMMARISED_ROWS = 1_000_000


class Engine:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.clock = Clock(**ledger.load("clock", {}))
        self.positions = ledger.load("positions", {})
        self.windows = Windows(ledger)
        self.alerts = Alerts(ledger)
        self.weeks = Weeks(ledger)
        self._consuming = False
        self._opened = ledger.version
        self._judged: Version | None = None  # the last process may have left work
        self._by_segment: list[WindowFigures] = []

    def consume(self, source: Source) -> Iterator[Batch | None]:
        """Yields each batch once it is stored, and None while a live source is idle."""
        self._consuming = True
        with closing(source.batches(dict(self.positions))) as batches:  # type: ignore[type-var]
            for batch in batches:
                if batch is not None:
                    self.cycle(batch, hurried=batch.in_backlog)
                yield batch
        self._catch_up()
        self._consuming = False

    def cycle(self, batch: Batch, *, hurried: bool = False) -> None:
        """Rows, counts, clock and positions commit together, so each event counts exactly once."""
        with self.ledger.transaction():
            self.ledger.store(batch, self._now, hurried=hurried)
            self.clock.advance(batch)
            self.positions.update(batch.positions)
            self.ledger.save("positions", self.positions)
            self.ledger.save("clock", vars(self.clock))
            if not hurried or self._stored_since(self._judged or self._opened) >= _MOST_UNJUDGED_ROWS:
                self._judge()
            elif self._stored_since(self.ledger.notes.summarised) >= _MOST_UNSUMMARISED_ROWS:
                self._summarise_if_a_day_has_ended()

    def _stored_since(self, version: Version) -> int:
        return self.ledger.version.scores - version.scores

    def _summarise_if_a_day_has_ended(self) -> None:
        if (now := self._now) is not None and now // DAY > self.ledger.notes.summarised_day:
            self.ledger.summarise(now)

    @property
    def _now(self) -> int | None:
        """None while the clock may yet be corrected."""
        return self.clock.now if self.clock.settled else None

    def _judge(self) -> None:
        """Runs the detectors' ticks, between a new day's summary, which they read, and its expiry."""
        self.ledger.match()
        self._judged = self.ledger.version
        if (now := self._now) is None:
            return
        new_day = now // DAY > self.ledger.notes.expired_day
        if new_day:
            self.ledger.summarise(now)
        self.alerts.advance(now)
        if new_day:
            self.ledger.expire(now)

    def _catch_up(self) -> None:
        if self._judged != self.ledger.version:
            with self.ledger.transaction():
                self._judge()

    def watch(self, reading: Reading, wall_clock: int) -> bool:
        """Lets the liveness alerts see the wall clock. Says whether any alert changed."""
        if not self.alerts.watch(reading, wall_clock, self.clock.now):
            return False
        with self.ledger.transaction():
            self.alerts.save()
        return True

    def snapshot(self, *, segments: bool = True) -> Snapshot:
        """Without `segments`, their figures are those of the last snapshot that had them."""
        self._catch_up()
        ledger, now = self.ledger, self.clock.now
        snapshot = Snapshot(
            as_of=now,
            counts=dict(ledger.notes.counts),
            alerts=self.alerts.all(),
            waiting=self.alerts.waiting(),
            baselines=self.alerts.baselines(),
            lineage=self.alerts.lineage(now),
            rejected={feed: dict(reasons) for feed, reasons in ledger.notes.rejected.items()},
            recent_rejects=ledger.recent_rejects() if ledger.notes.rejected else (),
            ledger_bytes=ledger.size(),
        )
        if now is None:
            return snapshot
        totals = self.windows.totals(now, self.alerts.score_baselines(now))
        if segments:
            self._by_segment = self.windows.segments(now)
        weeks = self.weeks.daily(now) if self._consuming else self.weeks.latest(now)
        return replace(
            snapshot,
            weeks=weeks,
            windows=totals + self._by_segment,
            feeds=self.windows.feeds(now),
            delays=self.windows.delays(now),
            comparisons=self.windows.comparisons(now),
        )

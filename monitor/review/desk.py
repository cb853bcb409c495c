"""Reviews of a running monitor. They are made one at a time and off the engine's thread."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Lock, Thread
from time import monotonic
from typing import NamedTuple

from monitor.errors import UserError
from monitor.ledger.reader import Reader
from monitor.review.page import written
from monitor.review.review import Review, review
from monitor.snapshot import Snapshot
from monitor.windows.weeks import monday
from monitor.wording import date

_REST = 9  # times as long as a review took, so that reloading the page takes at most a tenth of the time
_RETRY_SECONDS = 600

log = logging.getLogger(__name__)


class _Kept(NamedTuple):
    asked: tuple[str | None, int | None]
    snapshot: Snapshot
    good_until: float
    review: Review


class Desk:
    def __init__(self, reader: Callable[[], AbstractContextManager[Reader]]) -> None:
        self._reader = reader
        self._lock = Lock()
        self._kept: _Kept | None = None

    def review(
        self, snapshot: Snapshot, model: str | None = None, until: int | None = None, *, fresh: bool = False
    ) -> Review:
        """Unless it must be `fresh`, the last one serves again for a while."""
        with self._lock:
            kept, started = self._kept, monotonic()
            if not (
                kept
                and kept.asked == (model, until)
                and (kept.snapshot is snapshot or (started < kept.good_until and not fresh))
            ):
                with self._reader() as reader:
                    made = review(reader, snapshot, model, until)
                good_until = monotonic() + _REST * (monotonic() - started)
                kept = self._kept = _Kept((model, until), snapshot, good_until, made)
            return kept.review


class WeeklyCopies:
    """Writes the page when a week has ended in event time, named for the Monday that follows it."""

    def __init__(self, desk: Desk, folder: Path, most: int) -> None:
        self._desk, self._folder, self._most = desk, folder, most
        self._written: int | None = None
        self._retry_at = 0.0
        self._worker = Thread()

    def turn(self, snapshot: Snapshot | None) -> None:
        """Returns at once."""
        if not self._most or snapshot is None or snapshot.as_of is None or not snapshot.weeks:
            return
        week = monday(snapshot.as_of)
        due = week != self._written and snapshot.weeks[0].start < week
        if due and monotonic() >= self._retry_at and not self._worker.is_alive():
            self._worker = Thread(target=self._write, args=(snapshot, week), name="review")
            self._worker.start()

    def close(self) -> None:
        if self._worker.is_alive():
            self._worker.join()

    def _write(self, snapshot: Snapshot, week: int) -> None:
        path = self._folder / f"review-{date(week)}.html"
        try:
            if not path.exists():
                page = written(self._desk.review(snapshot, fresh=True), "html")
                self._folder.mkdir(exist_ok=True)
                draft = self._folder / "draft"
                draft.write_bytes(page)
                draft.replace(path)
                log.info("Wrote %s", path)
            for old in sorted(self._folder.glob("review-????-??-??.html"))[: -self._most]:
                old.unlink()
            self._written = week
        except Exception as error:
            self._retry_at = monotonic() + _RETRY_SECONDS
            expected = isinstance(error, OSError | UserError)
            log.warning("Could not write %s, and will try again: %s", path, error, exc_info=not expected)

"""The ledger: every transaction and label within retention, with the state that goes with them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from monitor.config.settings import Config
from monitor.events.arrow import literal
from monitor.events.batch import Batch
from monitor.ledger import activity
from monitor.ledger.intake import Intake
from monitor.ledger.queries import deployments
from monitor.ledger.reader import Reader
from monitor.ledger.storage.database import FILE_NAME, connect, explained
from monitor.times import DAY


class Ledger(Reader):
    """For one thread. After a failed transaction, close it: its memory is then ahead of the files."""

    def __init__(self, folder: Path, config: Config, *, durable: bool = True) -> None:
        """One that is not `durable` is for this process alone, and does not wait for the disk."""
        self.path, self._durable = folder / FILE_NAME, durable
        db = connect(self.path)
        with explained(self.path):
            super().__init__(db, folder, config)
            self.tables.take_stock()
            self._intake = Intake(db, self, folder / "index")
        self._saved: dict[str, str] = {}
        self._unsaved: dict[str, str] = {}

    def close(self) -> None:
        with explained(self.path):
            self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is stored and saved within it reaches the disk together, or none of it does."""
        with explained(self.path):
            self._db.begin()
            yield
            self.tables.before_commit(flush=self._durable)
            self.notes.ends = self.tables.ends
            self.notes.index_files = {name: index.extents for name, index in self._intake.indexes.items()}
            self.save("notes", vars(self.notes))
            self._write_saved()
            self._db.commit()
            self.tables.after_commit()

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        """For any other thread: the ledger as it was last committed, holding still while ingest goes on."""
        with explained(self.path), self.tables.held(), self._db.cursor() as cursor:
            cursor.begin()
            yield Reader(cursor, self.folder, self.config)

    @contextmanager
    def copied(self, database: Path) -> Iterator[list[Path]]:
        """For any thread: copies the database as it was last committed, and holds the files that it lists."""
        with explained(database), self.tables.held(), self._db.cursor() as cursor:
            cursor.execute(f"ATTACH {literal(str(database))} AS backup (TYPE duckdb)")
            try:
                cursor.begin()
                tables = Reader(cursor, self.folder, self.config).tables
                cursor.execute(f"COPY FROM DATABASE {self.path.stem} TO backup")
                cursor.commit()
            finally:
                self._db.cursor().execute("DETACH backup")
            yield [tables.folder / slab.file_name for slab in tables.slabs]

    def store(self, batch: Batch, now: int | None, *, hurried: bool = False) -> None:
        """`now` is the clock before this batch. If `hurried`, its labels may wait for `match`."""
        self._intake.store(batch, now, hurried)

    def match(self) -> None:
        """Applies the labels that hurried batches left waiting. Call it before reading their figures."""
        self._intake.match()

    def save(self, key: str, value: Any) -> None:
        """Keeps anything that JSON can hold, from the end of this transaction on."""
        written = json.dumps(value)
        if written != self._saved.get(key):
            self._saved[key] = self._unsaved[key] = written

    def summarise(self, now: int) -> None:
        """Brings the stored daily summaries up to date, which makes `history` cheap and lets rows expire."""
        self._history.extend()
        deployments.extend(self._db, self.tables, self.notes.summarised)
        self.notes.summarised, self.notes.summarised_day = self.version, now // DAY

    def expire(self, now: int) -> None:
        """Deletes the whole days that are past retention. Call `summarise` first."""
        through = (now - self.config.kept_for - 1) // DAY * DAY
        for name in ("scores", "moves", "labels"):
            self.tables[name].expire(through)
        for index in self._intake.indexes.values():
            index.expire(through)
        self.notes.expired_through = max(self.notes.expired_through, through)
        self.notes.expired_day = now // DAY
        if not self.notes.counts["labels"]:
            self.notes.expired_unlabelled_through = self.notes.expired_through
        activity.add_up(self._db, now - 2 * DAY)
        self.notes.waiting_labels = activity.unmatched_after(self._db, self.notes.expired_through)

    def size(self) -> int:
        """Bytes on disk."""
        others = (*self.folder.glob(f"{FILE_NAME}*"), *self.folder.glob("index/*"))
        return sum(slab.size for slab in self.tables.slabs) + sum(path.stat().st_size for path in others)

    def _write_saved(self) -> None:
        if self._unsaved:
            rows = ", ".join(["(?, ?)"] * len(self._unsaved))
            values = [part for pair in self._unsaved.items() for part in pair]
            self._db.execute(f"INSERT OR REPLACE INTO state VALUES {rows}", values)
            self._unsaved = {}

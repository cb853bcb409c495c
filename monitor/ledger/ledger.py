"""The ledger: every transaction and label within retention, with the state that goes with them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from monitor.config.settings import Config
from monitor.events.arrays import literal
from monitor.events.batch import Batch
from monitor.ledger.history_query import deployments_sql, summary_sql
from monitor.ledger.intake import Intake
from monitor.ledger.reader import Reader
from monitor.ledger.store import FILE_NAME, connect, explained
from monitor.times import DAY


class Ledger(Reader):
    """For one thread. After a failed transaction, close it: its memory is then ahead of the file."""

    def __init__(self, folder: Path, config: Config) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME
        db = connect(self.path, config)
        with explained(self.path):
            super().__init__(db, config)
            self._intake = Intake(db, config, self.notes, folder / "index")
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
            for table, index in self._intake.indexes.items():
                self.notes.next_seq[table], self.notes.index_files[table] = index.stop, index.extents
            self.save("notes", vars(self.notes))
            self._write_saved()
            self._db.commit()

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        """For any other thread: the ledger as it was last committed, holding still while ingest goes on."""
        with explained(self.path), self._db.cursor() as cursor:
            cursor.begin()
            yield Reader(cursor, self.config)

    def copy_to(self, path: Path) -> None:
        """For any thread: writes the ledger as it was last committed to a new file."""
        with explained(path), self._db.cursor() as cursor:
            cursor.execute(f"ATTACH {literal(str(path))} AS backup (TYPE duckdb)")
            try:
                cursor.begin()
                cursor.execute(f"COPY FROM DATABASE {self.path.stem} TO backup")
                cursor.commit()
            finally:
                self._db.cursor().execute("DETACH backup")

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
        after = self.notes.summarised
        for segment in (None, *self.config.segments):
            summary = summary_sql(self.config, segment, after)
            self._db.execute(f"INSERT INTO history BY NAME FROM ({summary}) ORDER BY period")
        self._db.execute(f"INSERT INTO deployments {deployments_sql(after)}")
        self.notes.summarised, self.notes.summarised_day = self.notes.cycle, now // DAY

    def expire(self, now: int) -> None:
        """Deletes the whole days that are past retention. Call `summarise` first."""
        through = (now - self.config.kept_for - 1) // DAY * DAY
        for table in ("scores", "moves", "labels"):
            self._db.execute(f"DELETE FROM {table} WHERE time <= {through}")
        for index in self._intake.indexes.values():
            index.expire(through)
        self.notes.expired_through = max(self.notes.expired_through, through)
        # Each batch appends its own activity rows; add up those of the last days.
        recent = f"activity WHERE period > {now - 2 * DAY}"
        self._db.register("new", self.activity(now - 2 * DAY))
        self._db.execute(f"DELETE FROM {recent}; INSERT INTO activity FROM new")
        waiting = (
            f"SELECT coalesce(sum(unmatched), 0) FROM activity WHERE period > {self.notes.expired_through}"
        )
        [(self.notes.waiting_labels,)] = self._db.execute(waiting).fetchall()

    def size(self) -> int:
        """Bytes on disk."""
        return sum(
            path.stat().st_size for path in (*self.folder.glob(f"{FILE_NAME}*"), *self.folder.glob("index/*"))
        )

    def _write_saved(self) -> None:
        if self._unsaved:
            rows = ", ".join(["(?, ?)"] * len(self._unsaved))
            values = [part for pair in self._unsaved.items() for part in pair]
            self._db.execute(f"INSERT OR REPLACE INTO state VALUES {rows}", values)
            self._unsaved = {}

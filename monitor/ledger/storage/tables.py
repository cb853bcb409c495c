"""All the tables of one ledger: which files they have, and when those reach and leave the disk.

A new file is flushed before the database commits its name. A replaced or expired one is deleted after that
commit, once no earlier reader is left. Any other file is from a batch that never committed.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from monitor.ledger.storage.database import Connection, damaged
from monitor.ledger.storage.table import Ends, Slab, Table

FOLDER_NAME = "rows"


class Tables:
    def __init__(self, db: Connection, state_dir: Path, ends: dict[str, dict[str, int]]) -> None:
        self._db, self.folder = db, state_dir / FOLDER_NAME
        slabs = defaultdict(list)
        for row in db.execute("FROM slabs ORDER BY first").fetchall():
            slabs[row[0]].append(Slab(*row))
        self._tables = {
            name: Table(self.folder, name, slabs[name], Ends(**its)) for name, its in ends.items()
        }
        self._readers: set[object] = set()
        self._unlisted: list[Slab] = []  # by the transaction in hand
        self._to_delete: list[tuple[list[Slab], set[object]]] = []  # with the readers that may need them

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = Table(self.folder, name, [], Ends())
        return self._tables[name]

    @property
    def ends(self) -> dict[str, dict[str, int]]:
        return {name: vars(table.ends) for name, table in self._tables.items()}

    @property
    def slabs(self) -> list[Slab]:
        return [slab for table in self._tables.values() for slab in table.slabs]

    def take_stock(self) -> None:
        """For the writer, at its start."""
        self.folder.mkdir(exist_ok=True)
        sizes = {entry.name: entry.stat().st_size for entry in os.scandir(self.folder)}
        for slab in self.slabs:
            if sizes.pop(slab.file_name, None) != slab.size:
                raise damaged(self.folder / slab.file_name, "it is missing or cut short", self.folder.parent)
        for name in sizes:
            (self.folder / name).unlink()

    def before_commit(self, *, flush: bool) -> None:
        added, self._unlisted = set[Slab](), []
        for table in self._tables.values():
            added |= set(table.added) - set(table.dropped)
            self._unlisted += table.dropped
            table.added, table.dropped = [], []
        if self._unlisted:
            places = ", ".join(f"('{slab.name}', {slab.first})" for slab in self._unlisted)
            self._db.execute(f"DELETE FROM slabs WHERE (name, first) IN (VALUES {places})")
        if added:
            self._db.execute(f"INSERT INTO slabs VALUES {', '.join(str(tuple(slab)) for slab in added)}")
            for path in [*(self.folder / slab.file_name for slab in added), self.folder] if flush else ():
                _flush(path)

    def after_commit(self) -> None:
        readers = self._readers.copy()
        waiting, self._to_delete = [*self._to_delete, (self._unlisted, readers)], []
        for slabs, earlier in waiting:
            if slabs and earlier & readers:
                self._to_delete.append((slabs, earlier))
            else:
                for slab in slabs:
                    (self.folder / slab.file_name).unlink()

    @contextmanager
    def held(self) -> Iterator[None]:
        """For any thread: meanwhile no file goes that a commit has listed."""
        self._readers.add(reader := object())
        try:
            yield
        finally:
            self._readers.remove(reader)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

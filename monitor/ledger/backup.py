"""Backup and restore, as one ZIP file of the database and the rows.

Only one process can open the ledger, so a running monitor is asked, by a file in its state directory, to
write the backup itself.
"""

import shutil
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from zipfile import BadZipFile, ZipFile

from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.ledger.ledger import Ledger
from monitor.ledger.storage.database import FILE_NAME, StateInUse, explained
from monitor.ledger.storage.tables import FOLDER_NAME

_REQUEST = "backup.request"  # holds the destination, and goes when the work is done
_FAILURE = "backup.failure"


def back_up(config: Config, destination: Path) -> None:
    folder, destination = config.state_dir, destination.absolute()
    if not (folder / FILE_NAME).exists():
        raise UserError(f"There is no state in {folder}. Check state_dir.")
    if destination.exists() or not destination.parent.is_dir():
        raise UserError(f"Cannot write {destination}. Name a new file in a directory that exists.")
    asked = False
    while not asked or (folder / _REQUEST).exists():
        try:
            with closing(Ledger(folder, config)) as ledger:
                (folder / _REQUEST).unlink(missing_ok=True)
                return _write(ledger, destination)
        except StateInUse:
            if not asked:
                _ask(folder, destination)
                asked = True
            time.sleep(0.5)
    if not destination.exists():
        failure = folder / _FAILURE
        raise UserError(
            failure.read_text() if failure.exists() else f"The monitor did not write {destination}."
        )
    return None


def restore(config: Config, backup: Path) -> None:
    folder = config.state_dir
    if not backup.is_file():
        raise UserError(f"There is no file {backup}. Name one that `backup` wrote.")
    if any(folder.glob(f"{FILE_NAME}*")):
        raise UserError(
            f"{folder} already holds state. Stop the monitor and move that directory aside first."
        )
    with explained(folder / FILE_NAME):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Opened apart first, so that a bad backup leaves nothing behind.
        with TemporaryDirectory(dir=folder) as trial:
            try:
                with ZipFile(backup) as archive:
                    archive.getinfo(FILE_NAME)
                    archive.extractall(trial)
            except (BadZipFile, KeyError):
                raise UserError(f"{backup} is damaged, or is not a file that `backup` wrote.") from None
            try:
                Ledger(Path(trial), config).close()
            except UserError as error:
                raise UserError(str(error).replace(str(Path(trial, FILE_NAME)), str(backup))) from None
            for name in ("index", FOLDER_NAME, FILE_NAME):
                shutil.rmtree(folder / name, ignore_errors=True)
                Path(trial, name).rename(folder / name)


class BackupRequests:
    """The running monitor's side. It copies on another thread, so ingest goes on."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._request = ledger.folder / _REQUEST
        self._worker = Thread()

    def serve(self) -> None:
        if not self._worker.is_alive() and self._request.exists():
            self._worker = Thread(target=self._answer, name="backup")
            self._worker.start()

    def close(self) -> None:
        if self._worker.is_alive():
            self._worker.join()

    def _answer(self) -> None:
        try:
            _write(self._ledger, Path(self._request.read_text()))
        except UserError as error:
            (self._ledger.folder / _FAILURE).write_text(str(error))
        finally:
            self._request.unlink(missing_ok=True)


def _ask(folder: Path, destination: Path) -> None:
    with explained(folder / FILE_NAME):
        (folder / _FAILURE).unlink(missing_ok=True)
        draft = folder / f"{_REQUEST}.draft"
        draft.write_text(str(destination))
        draft.rename(folder / _REQUEST)


def _write(ledger: Ledger, destination: Path) -> None:
    with explained(destination), TemporaryDirectory(dir=destination.parent) as scratch:
        database, partial = Path(scratch, FILE_NAME), Path(scratch, "backup.zip")
        with ledger.copied(database) as slabs, ZipFile(partial, "w") as archive:
            archive.write(database, FILE_NAME)
            for path in slabs:
                archive.write(path, f"{FOLDER_NAME}/{path.name}")
        partial.chmod(0o600)
        partial.rename(destination)

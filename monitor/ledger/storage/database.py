"""The database file: opening it, its format, and what its failures mean to the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from monitor.errors import UserError

FORMAT = 2
FIRST_FORMAT = 2  # that any release wrote
FILE_NAME = "ledger.duckdb"

Connection = duckdb.DuckDBPyConnection

# `slabs` lists the files of rows, so a file counts only once the batch that wrote it has committed.
_TABLES = f"""
    CREATE TABLE state (key VARCHAR PRIMARY KEY, value VARCHAR);
    CREATE TABLE slabs (
        name VARCHAR, first BIGINT, stop BIGINT, earliest BIGINT, latest BIGINT, first_known BIGINT,
        last_known BIGINT, era BIGINT, size BIGINT, head_size BIGINT, checksum BIGINT);
    CREATE TABLE rejects (batch BIGINT, feed VARCHAR, reason VARCHAR, place VARCHAR, time BIGINT);
    CREATE TABLE activity (feed VARCHAR, period BIGINT, events BIGINT, rejected BIGINT, unmatched BIGINT);
    CREATE TABLE deployments (
        period BIGINT, model VARCHAR, threshold DOUBLE, rows BIGINT, first BIGINT, least_id UBIGINT);
    INSERT INTO state VALUES ('format', '{FORMAT}');
"""


class StateInUse(UserError):
    """Another process, normally `run`, has the state open."""


def connect(path: Path) -> Connection:
    """Opens the file, or makes it."""
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        db = duckdb.connect(
            path,
            config={
                "memory_limit": "200MB",
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
            },
        )
        try:
            db.execute("SET enable_progress_bar = false")
            db.begin()
            if not db.execute("SHOW TABLES").fetchall():
                db.execute(_TABLES)
            _check_format(db, path)
            db.commit()
        except BaseException:
            db.close()
            raise
    return db


def _check_format(db: Connection, path: Path) -> None:
    try:
        [(found,)] = db.execute("SELECT value::INTEGER FROM state WHERE key = 'format'").fetchall()
    except (duckdb.CatalogException, duckdb.BinderException, ValueError):
        raise UserError(f"{path} is not a state file of fraud-monitor. Point state_dir elsewhere.") from None
    if found > FORMAT:
        raise UserError(
            f"{path} has state format {found}, from a newer fraud-monitor; this one reads up to {FORMAT}. "
            "Upgrade fraud-monitor, or restore a backup made by this version."
        )
    if found < FIRST_FORMAT:
        raise UserError(
            f"{path} is from a build before the first release. Move {path.parent} aside, and read the topics "
            "or files again."
        )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns a failure of the disk or the file into a message that says what to do."""
    try:
        yield
    except (duckdb.Error, OSError) as error:
        cause = str(error).splitlines()[0]
        said = cause.lower()
        if "could not set lock" in said:
            raise StateInUse(
                f"Another process is using the state in {path.parent}. "
                "Stop it, or give this one its own state_dir."
            ) from None
        if any(sign in said for sign in ("no space left", "file too large", "quota exceeded")):
            raise UserError(
                f"The disk that holds {path.parent} is full. Free some space or shorten `retention`, then "
                "start again; everything stored before this batch is intact."
            ) from None
        if isinstance(error, OSError) or "permission denied" in said or "read-only" in said:
            raise UserError(
                f"Cannot write to {path.parent}: {cause}. Check state_dir and its owner."
            ) from None
        if isinstance(error, duckdb.IOException | duckdb.SerializationException) or "corrupt" in said:
            raise damaged(path, cause, path.parent) from None
        raise


def damaged(path: Path, cause: str, state_dir: Path) -> UserError:
    return UserError(
        f"The state file {path} is damaged ({cause}). Move {state_dir} aside, then restore a backup or start "
        "afresh to read the topics again."
    )

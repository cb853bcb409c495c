"""The database file: opening it, its format, and what its failures mean to the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from monitor.config.settings import Config
from monitor.errors import UserError

FORMAT = 1
FILE_NAME = "ledger.duckdb"

Connection = duckdb.DuckDBPyConnection

_TRANSACTION = """time BIGINT, model VARCHAR, score DOUBLE, threshold DOUBLE, amount DOUBLE, currency VARCHAR,
    blocked BOOLEAN, propensity DOUBLE, label UTINYINT"""

# `cycle` numbers the batches, so that a reader can ask for what is new. `seq` numbers a table's rows.
# A score row never changes. What labels do to it is in `moves`: from `known_at` on, `sign` copies of the
# row are added with that `label` and `blocked`. So a sum over both tables is the state at any moment.
_TABLES = f"""
    CREATE TABLE state (key VARCHAR PRIMARY KEY, value VARCHAR);
    CREATE TABLE scores (seq BIGINT, cycle BIGINT, id_high UBIGINT, id_low UBIGINT, {_TRANSACTION});
    CREATE TABLE labels (
        seq BIGINT, cycle BIGINT, id_high UBIGINT, id_low UBIGINT, time BIGINT, label UTINYINT, feed VARCHAR);
    CREATE TABLE moves (cycle BIGINT, sign INTEGER, known_at BIGINT, feed VARCHAR, {_TRANSACTION});
    CREATE TABLE rejects (cycle BIGINT, feed VARCHAR, reason VARCHAR, place VARCHAR, time BIGINT);
    CREATE TABLE activity (feed VARCHAR, period BIGINT, events BIGINT, rejected BIGINT, unmatched BIGINT);
    CREATE TABLE deployments (
        period BIGINT, model VARCHAR, threshold DOUBLE, rows BIGINT, first BIGINT, least_id UBIGINT);
    CREATE TABLE history (
        segment VARCHAR, value VARCHAR, period BIGINT, known BIGINT, late BOOLEAN, model VARCHAR,
        score DOUBLE, flagged BOOLEAN, blocked BOOLEAN, label UTINYINT, currency VARCHAR, rated BOOLEAN,
        rows DOUBLE, weight DOUBLE, weight2 DOUBLE, priced DOUBLE, amount DOUBLE, amount_w2 DOUBLE,
        amount2_w2 DOUBLE, score_sum DOUBLE, hash DOUBLE, hash2 DOUBLE);
    INSERT INTO state VALUES ('format', '{FORMAT}');
"""


class StateInUse(UserError):
    """Another process, normally `run`, has the state open."""


def stored_column(segment: str) -> str:
    """Spelled in hex, so that a segment's name never reaches SQL."""
    return f"segment_{segment.encode().hex()}"


def connect(path: Path, config: Config) -> Connection:
    """Opens the file, or makes it, with a column for each of the config's segments."""
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        db = duckdb.connect(
            path,
            config={
                "memory_limit": f"{config.limits.store_memory_mb}MB",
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
            for table in ("scores", "moves"):
                for segment in config.segments:
                    db.execute(
                        f"ALTER TABLE {table} ADD COLUMN IF NOT EXISTS {stored_column(segment)} VARCHAR"
                    )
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
        if isinstance(error, duckdb.OutOfMemoryException):
            raise UserError("The store ran out of memory. Raise limits.store_memory_mb.") from None
        if isinstance(error, OSError) or "permission denied" in said or "read-only" in said:
            raise UserError(
                f"Cannot write to {path.parent}: {cause}. Check state_dir and its owner."
            ) from None
        if isinstance(error, duckdb.IOException | duckdb.SerializationException) or "corrupt" in said:
            raise UserError(
                f"The state file {path} is damaged ({cause}). Move {path.parent} aside, then restore a "
                "backup or start afresh to read the topics again."
            ) from None
        raise

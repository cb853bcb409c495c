"""How many events each feed had in each five minutes of stamps. It outlives retention."""

import pyarrow as pa

from monitor.ledger.columns import ZERO, Columns, joined
from monitor.ledger.storage.database import Connection
from monitor.ledger.sums import sums_by
from monitor.times import DUSK, MINUTE, steps_up

ACTIVITY_PERIOD = 5 * MINUTE
_COUNTS = ("events", "rejected", "unmatched")


def record(db: Connection, *events: Columns) -> None:
    """Each has a `feed` and a `time`, and one of the counts."""
    counted = [
        sums_by(
            rows.only(["feed"]).having(period=steps_up(rows["time"], ACTIVITY_PERIOD)),
            {name: rows.arrays.get(name, ZERO) for name in _COUNTS},
        )
        for rows in events
        if rows.rows
    ]
    if counted:
        periods = joined(counted)
        db.register("new", periods.having(period=periods["period"] * ACTIVITY_PERIOD).to_arrow())
        db.execute("INSERT INTO activity BY NAME FROM new")


def read(db: Connection, start: int, end: int) -> pa.Table:
    return db.sql(f"""
        SELECT feed, period, sum(COLUMNS(* EXCLUDE (feed, period)))::BIGINT FROM activity
        WHERE period > {start} AND period <= {end} GROUP BY ALL ORDER BY feed, period""").to_arrow_table()


def unmatched_after(db: Connection, start: int) -> int:
    [(labels,)] = db.execute(
        f"SELECT coalesce(sum(unmatched), 0) FROM activity WHERE period > {start}"
    ).fetchall()
    return int(labels)


def add_up(db: Connection, start: int) -> None:
    """Each batch appends rows of its own; this leaves one for each feed and later period."""
    db.register("new", read(db, start, DUSK))
    db.execute(f"DELETE FROM activity WHERE period > {start}; INSERT INTO activity FROM new")

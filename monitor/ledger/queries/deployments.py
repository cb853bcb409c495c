"""Which models and thresholds were in use in each hour. It outlives retention."""

import numpy as np
import pyarrow as pa

from monitor.ledger.columns import Columns, joined
from monitor.ledger.notes import Version
from monitor.ledger.queries.scans import Scan, scanned
from monitor.ledger.storage.database import Connection
from monitor.ledger.storage.table import Filter
from monitor.ledger.storage.tables import Tables
from monitor.ledger.sums import groups
from monitor.times import DAWN, DUSK, HOUR, steps_up

_THRESHOLDS_AN_HOUR = 8
_KEYS = ("period", "model", "threshold")
_SUMS = "period, model, threshold, sum(rows)::BIGINT AS rows, min(first) AS first, min(least_id) AS least_id"


def extend(db: Connection, tables: Tables, summarised: Version) -> None:
    if fresh := _fresh(db, tables, summarised, DAWN, DUSK):
        db.execute(f"INSERT INTO deployments {fresh}")


def read(db: Connection, tables: Tables, summarised: Version, start: int, end: int) -> pa.Table:
    fresh = _fresh(db, tables, summarised, start // HOUR * HOUR, end // HOUR * HOUR)
    return db.sql(f"""
        SELECT {_SUMS} FROM (FROM deployments {f"UNION ALL ({fresh})" if fresh else ""})
        WHERE period > {start} AND period <= {end} GROUP BY ALL ORDER BY ALL""").to_arrow_table()


def _fresh(db: Connection, tables: Tables, summarised: Version, start: int, end: int) -> str | None:
    """The query for what is not summarised yet, if there is any."""
    scan = Scan(tables["scores"], Filter(start, end, first=summarised.scores))
    if not (parts := list(scanned([scan], ("time", "model", "threshold", "id_high"), _hours))):
        return None
    db.register("hours", joined(parts).to_arrow())
    return f"""
        SELECT {_SUMS} FROM hours GROUP BY period, model, threshold
        QUALIFY row_number() OVER (PARTITION BY period, model ORDER BY sum(hours.rows) DESC, threshold)
            <= {_THRESHOLDS_AN_HOUR}"""


def _hours(rows: Columns) -> Columns:
    keys = rows.having(period=steps_up(rows["time"], HOUR)).only(_KEYS)
    group, examples = groups(keys.arrays.values(), rows.rows)
    least = {}
    for name, column in (("first", rows.full("time")), ("least_id", rows.full("id_high"))):
        least[name] = column[examples]
        np.minimum.at(least[name], group, column)
    hours = keys.take(examples).having(rows=np.bincount(group), **least)
    hours = hours.take(
        np.lexsort([hours.full("threshold"), -hours.full("rows"), hours.full("model"), hours.full("period")])
    )
    # Where each event has a threshold of its own, memory must not follow the rows.
    alike, _ = groups([hours["period"], hours["model"]], hours.rows)
    firsts = np.maximum.accumulate(np.where(np.diff(alike, prepend=-1) != 0, np.arange(hours.rows), 0))
    hours = hours.where(np.arange(hours.rows) - firsts < 8 * _THRESHOLDS_AN_HOUR)
    return hours.having(period=hours["period"] * HOUR)

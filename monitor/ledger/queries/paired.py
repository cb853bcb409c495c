"""The transactions that two models both scored, side by side, with what is known of each."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.events.schema import Label
from monitor.ledger.cells import Span
from monitor.ledger.columns import Columns, joined
from monitor.ledger.duplicates import REACH
from monitor.ledger.queries.scans import Piece, scanned
from monitor.ledger.queries.shares import weights
from monitor.ledger.storage.tables import Tables
from monitor.ledger.sums import sums_by, total

_OF_SECOND = ("id_high", "time", "score")
_OF_FIRST = (*_OF_SECOND, "label", "blocked", "propensity")
_COLUMNS = ("first", "second", "label", "blocked", "step", "weight")


def paired(tables: Tables, span: Span, first: str, second: str, fraud_step: int, other_step: int) -> pa.Table:
    """Takes one fraud in `fraud_step` and one other transaction in `other_step`, by the hash of its id."""

    def sampled(rows: Columns) -> Columns:
        rows = rows.where(rows.is_named("model", first))
        rows = rows.having(step=np.where(rows["label"] == Label.FRAUD, fraud_step, other_step))
        rows = rows.where(rows["id_high"] % rows["step"].astype(np.uint64) == 0)
        return sums_by(rows.only((*_OF_FIRST, "step")), {"sign": rows["sign"]})

    # Each move cancels the row as it was, so what is left is each row as it now is.
    sample = total(scanned(Piece(1, span).scans(tables), (*_OF_FIRST, "model"), sampled), ["sign"])
    ids = pa.array(sample.full("id_high") if sample.rows else [], pa.uint64())

    def matching(rows: Columns) -> Columns:
        rows = rows.where(rows.is_named("model", second)).only(_OF_SECOND)
        return rows.where(pc.is_in(pa.array(rows["id_high"]), ids).to_numpy(zero_copy_only=False))

    _, around = Piece(1, Span(span.start - REACH, span.end + REACH)).scans(tables)
    if (
        not sample.rows
        or not (others := joined(list(scanned([around], (*_OF_SECOND, "model"), matching)))).rows
    ):
        return pa.table({name: [] for name in _COLUMNS})
    firsts = (
        sample.having(weight=sample["step"] * weights(sample)).to_arrow().rename_columns({"score": "first"})
    )
    seconds = others.to_arrow().rename_columns({"score": "second", "time": "second_time"})
    pairs = firsts.join(seconds, "id_high", join_type="inner", use_threads=False)
    near = np.abs(pairs["time"].to_numpy() - pairs["second_time"].to_numpy()) <= REACH
    return pairs.filter(near).select(_COLUMNS).sort_by([(name, "ascending") for name in _COLUMNS])

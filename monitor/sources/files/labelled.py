"""One labelled file, for exact figures. It needs no ids or timestamps."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.events import Scores
from monitor.config.settings import Config, Limits
from monitor.cores import in_parallel
from monitor.errors import UserError
from monitor.events.arrow import whole
from monitor.events.decoder import Habits
from monitor.events.fields import Fields
from monitor.events.ids import id_text
from monitor.events.numbers import numbers
from monitor.events.outcomes import score_columns, with_default_model
from monitor.events.reasons import Faults
from monitor.events.words import UNKNOWN, label_codes, label_columns
from monitor.sources.files.habits import chunks_with_habits
from monitor.sources.files.layout import Chunk, Wanted
from monitor.sources.files.reader import nothing_readable

_OPTIONAL = ("amount", "currency", "threshold", "blocked", "propensity", "model")


@dataclass(frozen=True)
class Labelled:
    """`table` has `score` and `label` (NONE, LEGIT or FRAUD), and of the rest those that the file has.

    They are `amount`, `currency`, `threshold`, `blocked`, `propensity` and `model`, as in the scores'
    schema; `rival`; and, with several models, `id` as text, by which their rows are paired.
    """

    table: pa.Table
    rejects: dict[str, int]  # rows left out, by reason


def read_labelled(
    path: Path,
    *,
    score: str | None = None,
    label: str | None = None,
    amount: str | None = None,
    rival: str | None = None,
    config: Config | None = None,
    threshold: float | None = None,
) -> Labelled:
    """A column that is not named is found by the config, or by its usual name. `rival` is a second score."""
    scores = config.scores if config else Scores()
    scores = scores.model_copy(
        update={"range": None} | ({} if threshold is None else {"threshold": threshold})
    )
    feed = config.labels.file_feed() if config else None
    label = label or scores.fields.get("is_fraud") or (feed.fields.get("is_fraud") if feed else None)
    named = {"score": score or scores.fields.get("score", "score"), "label": label or "is_fraud"}
    named |= {name: column for name, column in (("amount", amount), ("compare", rival)) if column}
    wanted = Wanted(
        {name: scores.fields.get(name, name) for name in (*_OPTIONAL, "transaction_id")} | named,
        list(named),
        "--{}",
        (config.limits if config else Limits()).message_bytes,
        otherwise={} if label else {"label": "label"},
        only_beside={"transaction_id": "model"},
    )

    def typed(chunk: Chunk, habits: Habits) -> tuple[pa.Table, Faults]:
        fields, faults = chunk.fields, chunk.faults
        found = score_columns(fields, scores, habits.decimal_marks, faults)
        if rival:
            column = fields.get("compare", pa.nulls(len(faults.codes)))
            second = numbers(column, scores.decimal_mark or habits.decimal_marks.get("score"), percent=True)
            faults.add("bad_score", ~np.isfinite(second))
            found["rival"] = pa.array(second)
        if "transaction_id" in fields and "model" in fields:
            found["id"] = fields["transaction_id"]
        _add_labels(found, fields, feed.values if feed else {}, faults)
        table = pa.table(found)
        return table.filter(faults.sound) if faults.codes.any() else table, faults

    tables, rejects = [], Counter[str]()
    read = chunks_with_habits(path, wanted, time_format=None, decimal_mark=scores.decimal_mark)
    for table, faults in in_parallel(partial(typed, *pair) for pair in read):
        tables.append(table)
        rejects.update(faults.counts())
    if not any(map(len, tables)):
        raise (
            nothing_readable(path, rejects)
            if rejects
            else UserError(f"{path} has no rows. Check the export.")
        )
    return Labelled(_joined(tables, scores), dict(rejects))


def _add_labels(found: Fields, fields: Fields, values: Mapping[str, str], faults: Faults) -> None:
    codes = label_codes(fields.get("label", pa.nulls(len(faults.codes))), values)
    faults.add("bad_label", codes == UNKNOWN)
    found |= label_columns(codes, found.get("blocked"))


def _joined(tables: list[pa.Table], scores: Scores) -> pa.Table:
    """A column may be blank throughout one chunk and not in another."""
    table = pa.concat_tables(tables, promote_options="default")
    for name, default in (("blocked", False), ("threshold", scores.threshold)):
        if name in table.column_names and table[name].null_count and default is not None:
            table = table.set_column(table.column_names.index(name), name, table[name].fill_null(default))
    if "model" in table.column_names:
        models = with_default_model(table["model"].combine_chunks())
        table = table.set_column(table.column_names.index("model"), "model", models)
    if "id" in table.column_names:
        ids, table = table["id"], table.drop_columns("id")
        if len(pc.unique(table["model"])) > 1:
            table = table.append_column("id", id_text(whole(ids), Faults(len(table))))
    return table

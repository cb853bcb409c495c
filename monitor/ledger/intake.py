"""Storing one batch: its scores, its labels, what they do to each other, and the counts."""

from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.settings import Config
from monitor.events.batch import Batch
from monitor.events.schema import REJECTS, SCORES_FEED, Label, segment_column
from monitor.ledger import duplicates
from monitor.ledger.index import IdIndex, Integers
from monitor.ledger.matching import match
from monitor.ledger.notes import Notes
from monitor.ledger.reader import ACTIVITY_PERIOD
from monitor.ledger.store import Connection, stored_column
from monitor.ledger.tally_query import rounded_up
from monitor.times import DAWN

_REJECTS_KEPT = 1000
_MOST_TO_MATCH = 100_000
_ROW_GROUP = 122_880  # rows, in DuckDB


class Intake:
    def __init__(self, db: Connection, config: Config, notes: Notes, index_folder: Path) -> None:
        self._db, self._config, self._notes = db, config, notes
        self.indexes = {
            table: IdIndex(
                db, table, index_folder, notes.index_files.get(table, []), notes.next_seq.get(table, 0)
            )
            for table in ("scores", "labels")
        }
        self._to_match: Integers = np.empty(0, np.int64)  # seqs of labels
        left = f"SELECT id_high FROM {{}} WHERE cycle > {notes.matched}".format  # by the last process
        self._touch(db.sql(left(table)).to_arrow_table() for table in self.indexes)

    def store(self, batch: Batch, now: int | None, hurried: bool) -> None:
        self._notes.cycle += 1
        # A large batch leaves a part-filled row group, and merging those would compress every row twice.
        self._db.execute(f"SET max_vacuum_tasks = {int(len(batch.scores) < _ROW_GROUP)}")
        self._notes.gaps.extend(list(astuple(gap)) for gap in batch.gaps)
        if batch.now is not None:
            self._notes.replayed_through = max(self._notes.replayed_through, batch.now)
            feeds = pc.unique(batch.labels["feed"]).to_pylist()
            self._notes.replayed_feeds = sorted({*self._notes.replayed_feeds, *feeds})
        scores = self._store_scores(batch.scores, now)
        labels, refused = self._room_for(batch.labels, now)
        self._append("labels", labels)
        self._touch([scores, labels])
        rejects = pa.concat_tables([batch.rejects, refused])
        self._record_rejects(rejects)
        self._record_activity(
            {
                f"'{SCORES_FEED}', time, 1, 0, 0": scores.select(["time"]),
                "feed, time, 1, 0, 0": labels,
                f"feed, coalesce(time, {'NULL' if now is None else now}), 0, 1, 0": rejects,
            }
        )
        in_column = pc.sum(pc.not_equal(batch.scores["label"], Label.NONE), min_count=0).as_py()
        self._count(labels=len(labels) + in_column, ignored_labels=batch.ignored_labels)
        # Fetching the rows of many labels costs little more than those of a few, so in a backlog they wait.
        if not hurried or len(self._to_match) >= _MOST_TO_MATCH:
            self.match()

    def match(self) -> None:
        """Applies the labels of every id that was stored since the last time."""
        notes, labels = self._notes, self._fetch("labels", self._to_match)
        if len(labels):
            notes.cycle += 1
            scores = self._fetch(
                "scores", self.indexes["scores"].find(labels["id_high"].to_numpy()), typed=True
            )
            unmatched = match(self._db, scores, labels, notes.matched, notes.cycle)
            self._record_activity({"feed, time, 0, 0, unmatched": unmatched})
            change = pc.sum(unmatched["unmatched"], min_count=0).as_py()
            notes.waiting_labels += change
            self._count(unmatched_labels=change)
        notes.matched, self._to_match = notes.cycle, self._to_match[:0]

    def _store_scores(self, read: pa.Table, now: int | None) -> pa.Table:
        if not len(read):
            return read
        oldest = max(self._notes.expired_through + 1, DAWN if now is None else now - self._config.kept_for)
        young = _without(read, read["time"].to_numpy() < oldest)
        near = (young["time"].to_numpy(), duplicates.REACH)
        similar = self._fetch("scores", self.indexes["scores"].find(young["id_high"].to_numpy(), near))
        kept = _without(young, duplicates.duplicates(young, similar if len(similar) else young.slice(0, 0)))
        names = {segment_column(segment): stored_column(segment) for segment in self._config.segments}
        self._append("scores", kept.rename_columns(names))
        self._count(
            scores=len(kept), duplicate_scores=len(young) - len(kept), expired_scores=len(read) - len(young)
        )
        return kept

    def _room_for(self, labels: pa.Table, now: int | None) -> tuple[pa.Table, pa.Table]:
        """Splits off, as rejects, the labels that would wait beyond the limit."""
        room = max(self._config.limits.waiting_labels - self._notes.waiting_labels, 0)
        if len(labels) <= room or now is None:
            return labels, REJECTS.empty_table()
        hashes = labels["id_high"].to_numpy()
        known = self._fetch("scores", self.indexes["scores"].find(hashes))
        waits = ~np.isin(hashes, known["id_high"].to_numpy()) if len(known) else np.ones(len(labels), bool)
        waits &= labels["time"].to_numpy() <= now  # a later one may only be ahead of a backlog of scores
        excess = waits & (np.cumsum(waits) > room)
        refused = labels.filter(excess)
        reasons, places = pa.repeat("too_many_waiting", len(refused)), pa.nulls(len(refused), pa.string())
        return _without(labels, excess), pa.table(
            [refused["feed"], reasons, places, refused["time"]], REJECTS
        )

    def _touch(self, rows: Iterable[pa.Table]) -> None:
        hashes = np.concatenate([part["id_high"].to_numpy() for part in rows])
        self._to_match = np.union1d(self._to_match, self.indexes["labels"].find(hashes))

    def _append(self, table: str, rows: pa.Table) -> None:
        if len(rows):
            index = self.indexes[table]
            numbered = rows.append_column("seq", pa.array(index.stop + np.arange(len(rows))))
            # From several chunks DuckDB writes part-filled row groups, and later compresses them all again.
            self._db.register("new", numbered.combine_chunks())
            self._db.execute(f"INSERT INTO {table} BY NAME SELECT *, {self._notes.cycle} AS cycle FROM new")
            index.add(rows["id_high"].to_numpy())

    def _fetch(self, table: str, seqs: Integers, typed: bool = False) -> pa.Table:
        """With no seqs the query is spared, and the result has no columns, unless it must be `typed`."""
        if not len(seqs):
            return self._db.sql(f"FROM {table} LIMIT 0").to_arrow_table() if typed else pa.table({})
        self._db.register("wanted", pa.table({"seq": seqs}))
        within = f"seq BETWEEN {seqs[0]} AND {seqs[-1]} AND seq IN (FROM wanted)"
        return self._db.sql(f"FROM {table} WHERE {within}").to_arrow_table()

    def _record_rejects(self, rejects: pa.Table) -> None:
        if not len(rejects):
            return
        for group in rejects.group_by(["feed", "reason"]).aggregate([([], "count_all")]).to_pylist():
            reasons = self._notes.rejected.setdefault(group["feed"], {})
            reasons[group["reason"]] = reasons.get(group["reason"], 0) + group["count_all"]
            kind = "rejected_scores" if group["feed"] == SCORES_FEED else "rejected_labels"
            self._count(**{kind: group["count_all"]})
        placed = rejects.filter(pc.is_valid(rejects["place"]))
        self._db.register("new", placed.slice(max(len(placed) - _REJECTS_KEPT, 0)))
        self._db.execute(f"""
            INSERT INTO rejects BY NAME SELECT *, {self._notes.cycle} AS cycle FROM new;
            DELETE FROM rejects WHERE cycle < (
                SELECT cycle FROM rejects ORDER BY cycle DESC LIMIT 1 OFFSET {_REJECTS_KEPT})""")

    def _record_activity(self, parts: dict[str, pa.Table]) -> None:
        """Each table comes under the columns that give its feed, time, events, rejected and unmatched."""
        selects: list[str] = []
        for columns, rows in parts.items():
            if rows:
                self._db.register(f"part{len(selects)}", rows)
                selects.append(f"SELECT {columns} FROM part{len(selects)}")
        if selects:
            self._db.execute(f"""
                INSERT INTO activity
                SELECT feed, {rounded_up("time", ACTIVITY_PERIOD)}, sum(events), sum(rejected), sum(unmatched)
                FROM ({" UNION ALL ".join(selects)}) AS parts(feed, time, events, rejected, unmatched)
                WHERE time IS NOT NULL GROUP BY ALL""")

    def _count(self, **changes: int) -> None:
        for name, change in changes.items():
            self._notes.counts[name] += change


def _without(rows: pa.Table, dropped: np.ndarray) -> pa.Table:
    return rows.filter(~dropped) if dropped.any() else rows

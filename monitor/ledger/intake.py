"""Storing one batch: its scores, its labels, what they do to each other, and the counts."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Integers
from monitor.cores import meanwhile
from monitor.events.batch import Batch
from monitor.events.decoder import PLACES_KEPT
from monitor.events.schema import REJECTS, SCORES_FEED, Label
from monitor.ledger import activity, duplicates
from monitor.ledger.columns import ZERO, Columns
from monitor.ledger.matching import EARLY, match
from monitor.ledger.reader import Reader
from monitor.ledger.storage.database import Connection
from monitor.ledger.storage.index import IdIndex
from monitor.ledger.storage.table import Filter
from monitor.times import DAWN, DAY

_MOST_TO_MATCH = 100_000


class Intake:
    def __init__(self, db: Connection, ledger: Reader, index_folder: Path) -> None:
        self._db, self._ledger = db, ledger
        self._config, self._notes, self._tables = ledger.config, ledger.notes, ledger.tables
        self.indexes = {
            name: IdIndex(self._tables[name], index_folder, self._notes.index_files.get(name, []))
            for name in ("scores", "labels")
        }
        self._day = 0  # of the clock. Only slabs from about one time are merged, so that they expire soon.
        self._awaited: Integers = np.empty(0, np.int64)  # seqs of the labels whose ids have new scores
        for left in self._tables["scores"].scan(
            Filter(first=self._notes.matched.scores), ("id_high", "time")
        ):
            self._find_awaited(left)  # by the last process

    def store(self, batch: Batch, now: int | None, hurried: bool) -> None:
        notes = self._notes
        notes.batches += 1
        self._day = self._day if now is None else now // DAY
        notes.gaps.extend(list(astuple(gap)) for gap in batch.gaps)
        if batch.now is not None:
            notes.replayed_through = max(notes.replayed_through, batch.now)
            feeds = pc.unique(batch.labels["feed"]).to_pylist()
            notes.replayed_feeds = sorted({*notes.replayed_feeds, *feeds})
        read = Columns.of(batch.scores)
        scores = self._store_scores(read, now)
        labels, refused = self._room_for(Columns.of(batch.labels), now)
        self._append("labels", labels)
        rejects = pa.concat_tables([batch.rejects, refused])
        self._record_rejects(rejects)
        timed = pa.table({"feed": rejects["feed"], "time": pc.fill_null(rejects["time"], now)}).drop_null()
        activity.record(
            self._db,
            scores.having_text("feed", ZERO, pa.array([SCORES_FEED])).having(events=1),
            labels.having(events=1),
            Columns.of(timed).having(rejected=1),
        )
        in_column = int(np.count_nonzero(read.full("label") != Label.NONE))
        self._count(labels=labels.rows + in_column, ignored_labels=batch.ignored_labels)
        # Fetching the rows of many labels costs little more than those of a few, so in a backlog they wait.
        waiting = self._tables["labels"].stop - notes.matched.labels + len(self._awaited)
        if not hurried or waiting >= _MOST_TO_MATCH:
            self.match()

    def match(self) -> None:
        """Applies the labels of every id that was stored since the last time."""
        notes, table = self._notes, self._tables["labels"]
        touched = table.take(
            np.union1d(self._awaited, np.arange(notes.matched.labels, table.stop)), ["id_high"]
        )
        if touched.rows:
            scores, labels = (
                self._tables[name].take(self.indexes[name].find(touched["id_high"]))
                for name in ("scores", "labels")
            )
            moves, unmatched = match(scores, labels, notes.matched)
            # A day's moves reach back over weeks, so every tally opens each of their slabs: keep those few.
            self._tables["moves"].append(moves, self._day // 7)
            activity.record(self._db, unmatched)
            change = int(unmatched.full("unmatched").sum())
            notes.waiting_labels += change
            self._count(unmatched_labels=change)
        notes.matched, self._awaited = self._ledger.version, self._awaited[:0]

    def _store_scores(self, read: Columns, now: int | None) -> Columns:
        oldest = max(self._notes.expired_through + 1, DAWN if now is None else now - self._config.kept_for)
        kept = young = read.where(read["time"] >= oldest)
        if young.rows:
            near = young["time"] - duplicates.REACH, young["time"] + duplicates.REACH
            similar = self.indexes["scores"].find(young.full("id_high"), *near)
            stored = self._tables["scores"].take(similar, duplicates.COLUMNS)
            kept = young.where(~duplicates.duplicates(young, stored))
            searched = meanwhile(self._find_awaited, kept)
            self._append("scores", kept)
            searched.result()
        self._count(
            scores=kept.rows, duplicate_scores=young.rows - kept.rows, expired_scores=read.rows - young.rows
        )
        return kept

    def _room_for(self, labels: Columns, now: int | None) -> tuple[Columns, pa.Table]:
        """Splits off, as rejects, the labels that would wait beyond the limit."""
        room = max(self._config.limits.waiting_labels - self._notes.waiting_labels, 0)
        if labels.rows <= room or now is None:
            return labels, REJECTS.empty_table()
        hashes = labels.full("id_high")
        known = self._tables["scores"].take(self.indexes["scores"].find(hashes), ["id_high"])
        waits = ~np.isin(hashes, known["id_high"]) if known.rows else np.ones(labels.rows, bool)
        waits &= labels["time"] <= now  # a later one may only be ahead of a backlog of scores
        excess = waits & (np.cumsum(waits) > room)
        refused = labels.where(excess).to_arrow()
        reasons, places = pa.repeat("too_many_waiting", len(refused)), pa.nulls(len(refused), pa.string())
        return labels.where(~excess), pa.table([refused["feed"], reasons, places, refused["time"]], REJECTS)

    def _find_awaited(self, scores: Columns) -> None:
        found = self.indexes["labels"].find(scores.full("id_high"), scores["time"] - EARLY)
        self._awaited = np.union1d(self._awaited, found)

    def _append(self, name: str, rows: Columns) -> None:
        if rows.rows:
            indexed = meanwhile(self.indexes[name].add, rows, self._tables[name].stop)
            self._tables[name].append(rows, self._day)
            indexed.result()

    def _record_rejects(self, rejects: pa.Table) -> None:
        if not len(rejects):
            return
        for group in rejects.group_by(["feed", "reason"]).aggregate([([], "count_all")]).to_pylist():
            reasons = self._notes.rejected.setdefault(group["feed"], {})
            reasons[group["reason"]] = reasons.get(group["reason"], 0) + group["count_all"]
            kind = "rejected_scores" if group["feed"] == SCORES_FEED else "rejected_labels"
            self._count(**{kind: group["count_all"]})
        placed = rejects.filter(pc.is_valid(rejects["place"]))
        self._db.register("new", placed.slice(max(len(placed) - PLACES_KEPT, 0)))
        self._db.execute(f"""
            INSERT INTO rejects BY NAME SELECT *, {self._notes.batches} AS batch FROM new;
            DELETE FROM rejects WHERE batch < (
                SELECT batch FROM rejects ORDER BY batch DESC LIMIT 1 OFFSET {PLACES_KEPT})""")

    def _count(self, **changes: int) -> None:
        for name, change in changes.items():
            self._notes.counts[name] += change

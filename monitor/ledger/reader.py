"""Everything that can be asked of the ledger."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from monitor.config.settings import Config
from monitor.events.batch import Gap
from monitor.ledger import activity
from monitor.ledger.cells import Grouping, Span
from monitor.ledger.notes import Notes, Version
from monitor.ledger.queries import cohorts, deployments, largest, paired, tally
from monitor.ledger.queries.cohorts import Selection
from monitor.ledger.queries.history import History
from monitor.ledger.queries.largest import Ranking
from monitor.ledger.queries.scans import Piece
from monitor.ledger.queries.tally import Group, Mark
from monitor.ledger.storage.database import Connection
from monitor.ledger.storage.tables import Tables
from monitor.times import DAWN, DAY, DUSK


class Reader:
    def __init__(self, db: Connection, folder: Path, config: Config) -> None:
        self._db, self.folder, self.config = db, folder, config
        self.notes = Notes(**self.load("notes", {}))
        self.tables = Tables(db, folder, self.notes.ends)
        self._history = History(self.tables, config, self.notes)

    def load(self, key: str, default: Any = None) -> Any:
        """What `Ledger.save` stored under the key."""
        found = self._db.execute("SELECT value FROM state WHERE key = ?", [key]).fetchall()
        return json.loads(found[0][0]) if found else default

    @property
    def version(self) -> Version:
        return Version(self.notes.batches, *(self.tables[name].stop for name in Version._fields[1:]))

    @property
    def now(self) -> int | None:
        """The clock as it was last stored."""
        now: int | None = self.load("clock", {}).get("now")
        return now

    @property
    def gaps(self) -> list[Gap]:
        return [Gap(*gap) for gap in self.notes.gaps]

    def tally(self, span: Span, grouping: Grouping, since: Mark | None = None) -> pa.Table:
        """The span's cells. With `since`, only how they differ from that earlier tally."""
        if since is None and (days := self._history.standing_in(span, grouping)):
            rest = list(tally.difference(span, Mark(days, self.notes.summarised)))
            return tally.tally(
                self.tables, self.config, rest, grouping, None, self._history.as_tallied(days, grouping)
            )
        pieces = [Piece(1, span)] if since is None else list(tally.difference(span, since))
        return tally.tally(self.tables, self.config, pieces, grouping)

    def span_to_read(self, span: Span, grouping: Grouping) -> int:
        """About how much time's worth of rows a fresh tally reads."""
        return DAY if self._history.standing_in(span, grouping) else span.end - span.start

    def tally_of(self, span: Span, grouping: Grouping, groups: Sequence[Group]) -> pa.Table:
        """As `tally`, for just those groups."""
        return tally.tally(self.tables, self.config, [Piece(1, span)], grouping, groups)

    def paired(self, span: Span, first: str, second: str, fraud_step: int, other_step: int) -> pa.Table:
        """A sample of what both scored: the `first` and `second` score, `label`, `blocked` and `weight`.

        Each row stands for `step` transactions, and its weight includes that.
        """
        return paired.paired(self.tables, span, first, second, fraud_step, other_step)

    def earliest_after(self, version: Version) -> tuple[int, int]:
        """The earliest stamp on a score, and on any event, that was stored after the version."""
        score = self.tables["scores"].earliest_from(version.scores)
        return score, min(score, self.tables["labels"].earliest_from(version.labels))

    def history(self, span: Span, grouping: Grouping) -> pa.Table:
        """As `tally`, from daily summaries that outlive retention.

        Its days end at midnight UTC, and the span takes those that end within it. `known` and `age` count in
        such days. Cells are fine for all traffic and coarse for a segment, unless the grouping has its own
        cuts or none. `moves_only` does not apply.
        """
        return self._history.read(span, grouping)

    def cohorts(self, span: Span, selection: Selection) -> pa.Table:
        """From `history`: each day's outcomes by the age at which they became known."""
        return cohorts.cohorts(self._history, span, selection, self.config.labels.silence_is_legit)

    def daily_scores(self, span: Span, selection: Selection) -> pa.Table:
        """From `history`: the `rows` at each `score`, by `scope` and `day` as in `cohorts`."""
        return cohorts.daily_scores(self._history, span, selection)

    def largest(self, span: Span, segment: str | None, most: int, *, from_history: bool = False) -> Ranking:
        """The segment's values, or else the models, that have the most rows, with their rows."""
        if from_history:
            return largest.in_history(self._history, span, segment, most)
        return largest.in_rows(self.tables, span, segment, most)

    def deployments(self, start: int = DAWN, end: int = DUSK) -> pa.Table:
        """By hour (`period` is its end), `model` and `threshold`: the `rows`, and the time of the `first`.

        Two models have the same `least_id` only if they scored the same transaction.
        """
        return deployments.read(self._db, self.tables, self.notes.summarised, start, end)

    def activity(self, start: int = DAWN, end: int = DUSK) -> pa.Table:
        """By `feed` and five minutes of stamps (ending at `period`): `events`, `rejected`, `unmatched`.

        Labels that came in a column of the scores are not in it.
        """
        return activity.read(self._db, start, end)

    def recent_rejects(self, most: int = 100) -> list[dict[str, Any]]:
        """Newest first: `feed`, `reason`, `place` and `time`."""
        query = f"SELECT feed, reason, place, time FROM rejects ORDER BY batch DESC, rowid DESC LIMIT {most}"
        rejects: list[dict[str, Any]] = self._db.sql(query).to_arrow_table().to_pylist()
        return rejects

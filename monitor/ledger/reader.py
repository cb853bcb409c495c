"""Everything that can be asked of the ledger."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from monitor.config.settings import Config
from monitor.events.batch import Gap
from monitor.ledger.cells import MEASURES, Grouping, Span
from monitor.ledger.cohort_query import Selection, cohorts_sql, scores_sql
from monitor.ledger.history_query import deployments_sql, history_sql
from monitor.ledger.notes import Notes
from monitor.ledger.paired_query import paired_sql
from monitor.ledger.shifts import Shifts
from monitor.ledger.store import Connection
from monitor.ledger.tally_query import Mark, Piece, capped, difference, tally_sql, text, value_sql
from monitor.times import DAWN, DUSK, MINUTE

ACTIVITY_PERIOD = 5 * MINUTE


class Reader:
    def __init__(self, db: Connection, config: Config) -> None:
        self._db = db
        self.config = config
        self.notes = Notes(**self.load("notes", {}))

    def load(self, key: str, default: Any = None) -> Any:
        """What `Ledger.save` stored under the key."""
        found = self._db.execute("SELECT value FROM state WHERE key = ?", [key]).fetchall()
        return json.loads(found[0][0]) if found else default

    @property
    def now(self) -> int | None:
        """The clock as it was last stored."""
        now: int | None = self.load("clock", {}).get("now")
        return now

    @property
    def gaps(self) -> list[Gap]:
        return [Gap(*gap) for gap in self.notes.gaps]

    def tally(self, span: Span, grouping: Grouping, since: Mark | None = None) -> pa.Table:
        """The span's cells, from the rows. With `since`, only how they differ from that earlier tally."""
        pieces = [Piece(1, span)] if since is None else list(difference(span, since))
        return self._occupied(tally_sql(self.config, pieces, grouping))

    def shifted(self, moves: Sequence[tuple[Span, Span]], grouping: Grouping, cycle: int) -> list[pa.Table]:
        """As `tally` with `since`, for several pairs of an old span and a new: see Shifts."""
        shifts = Shifts(moves, cycle)
        return shifts.changes(self._occupied(shifts.sql(self.config, grouping)))

    def tally_of(self, span: Span, grouping: Grouping, groups: Sequence[Sequence[str]]) -> pa.Table:
        """As `tally`, for just those groups: each is a model, and a value if the grouping has a segment."""
        names = [capped("model", grouping.models)]
        if grouping.segment:
            names.append(capped(value_sql(grouping.segment), grouping.values))
        wanted = ", ".join(f"[{', '.join(map(text, group))}]" for group in groups)
        piece = Piece(1, span, f"[{', '.join(names)}] IN ({wanted})")
        return self._occupied(tally_sql(self.config, [piece], grouping))

    def paired(self, span: Span, first: str, second: str, fraud_step: int, other_step: int) -> pa.Table:
        """A sample of what both scored: the `first` and `second` score, `label`, `blocked` and `weight`.

        Each row stands for `step` transactions, and its weight includes that.
        """
        return self._db.sql(paired_sql(span, first, second, fraud_step, other_step)).to_arrow_table()

    def earliest_after(self, cycle: int) -> tuple[int, int]:
        """The earliest stamp on a score, and on any event, that was stored after the cycle."""
        if cycle == self.notes.cycle:
            return DUSK, DUSK
        earliest = f"(SELECT coalesce(min(time), {DUSK}) FROM {{}} WHERE cycle > {cycle})".format
        [(score, label)] = self._db.execute(f"SELECT {earliest('scores')}, {earliest('labels')}").fetchall()
        return score, min(score, label)

    def history(self, span: Span, grouping: Grouping) -> pa.Table:
        """As `tally`, from daily summaries that outlive retention.

        Its days end at midnight UTC, and the span takes those that end within it. `known` and `age` count in
        such days. Cells are fine for all traffic and coarse for a segment, unless the grouping has its own
        cuts or none. `moves_only` does not apply.
        """
        return self._occupied(history_sql(self.config, span, grouping, self._behind))

    def cohorts(self, span: Span, selection: Selection) -> pa.Table:
        """From `history`: each day's outcomes by the age at which they became known. See `cohorts_sql`."""
        return self._db.sql(cohorts_sql(self.config, span, selection, self._behind)).to_arrow_table()

    def daily_scores(self, span: Span, selection: Selection) -> pa.Table:
        """From `history`: the `rows` at each `score`, by `scope` and `day` as in `cohorts`. Cells repeat."""
        return self._db.sql(scores_sql(self.config, span, selection, self._behind)).to_arrow_table()

    def largest(self, span: Span, segment: str | None, most: int) -> list[tuple[str, int]]:
        """The segment's values, or else the models, that have the most rows, with their rows."""
        return self._db.execute(f"""
            SELECT {value_sql(segment) if segment else "model"} AS name, count(*) AS rows FROM scores
            WHERE time > {span.start} AND time <= {span.end}
            GROUP BY ALL ORDER BY rows DESC, name LIMIT {most}""").fetchall()

    def deployments(self, start: int = DAWN, end: int = DUSK) -> pa.Table:
        """By hour (`period` is its end), `model` and `threshold`: the `rows`, and the time of the `first`.

        Two models have the same `least_id` only if they scored the same transaction.
        """
        return self._db.sql(f"""
            SELECT period, model, threshold, sum(rows)::BIGINT AS rows, min(first) AS first,
                   min(least_id) AS least_id
            FROM (FROM deployments UNION ALL ({deployments_sql(self.notes.summarised)}))
            WHERE period > {start} AND period <= {end} GROUP BY ALL ORDER BY ALL""").to_arrow_table()

    def activity(self, start: int = DAWN, end: int = DUSK) -> pa.Table:
        """By `feed` and five minutes of stamps (ending at `period`): `events`, `rejected`, `unmatched`.

        It outlives retention. Labels that came in a column of the scores are not in it.
        """
        return self._db.sql(f"""
            SELECT feed, period, sum(COLUMNS(* EXCLUDE (feed, period)))::BIGINT FROM activity
            WHERE period > {start} AND period <= {end} GROUP BY ALL ORDER BY feed, period""").to_arrow_table()

    def recent_rejects(self, most: int = 100) -> list[dict[str, Any]]:
        """Newest first: `feed`, `reason`, `place` and `time`."""
        query = f"SELECT feed, reason, place, time FROM rejects ORDER BY cycle DESC, rowid DESC LIMIT {most}"
        rejects: list[dict[str, Any]] = self._db.sql(query).to_arrow_table().to_pylist()
        return rejects

    @property
    def _behind(self) -> int | None:
        return self.notes.summarised if self.notes.summarised < self.notes.cycle else None

    def _occupied(self, cells: str) -> pa.Table:
        any_measure = " OR ".join(f"{name} <> 0" for name in MEASURES)
        return self._db.sql(f"FROM ({cells}) WHERE {any_measure}").to_arrow_table()

"""A running tally for each model, or each model and segment value, with the smallest under one name."""

from copy import copy
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from monitor.ledger.cells import OTHER, Grouping, Span
from monitor.ledger.queries.largest import Ranking
from monitor.ledger.reader import Reader
from monitor.windows.tallies.running import RunningTally

# Past the cap, a name needs this share of the rows: among many equal ones the top would never settle.
_LEAST_SHARE = 0.001


class CappedTally:
    """Names the models and values with the most rows in the span, so memory follows the caps alone."""

    def __init__(self, ledger: Reader, grouping: Grouping) -> None:
        self._ledger = ledger
        self._grouping = grouping
        limits = ledger.config.limits
        self._caps = {"model": limits.models} | ({"value": limits.segment_values} if grouping.segment else {})
        self._running = RunningTally(ledger, grouping)
        self._followed: dict[str, set[str]] = {}

    def over(self, span: Span) -> pa.Table:
        """The span's cells, which may repeat under OTHER."""
        if not self._followed:
            self._follow({column: self._largest(span, column) for column in self._caps}, self._running)
        before, cells = copy(self._running), self._running.over(span)
        ranked = {column: self._ranking(cells, span, column) for column in self._caps}
        rows = pc.sum(cells["rows"], min_count=0).as_py()
        named = {column: _named(ranked[column], cap, rows) for column, cap in self._caps.items()}
        if any(not set(named[column]) <= self._followed[column] for column in self._caps):
            self._follow(ranked, before)
            cells = self._running.over(span)
        for column, names in named.items():
            if len(ranked[column]) > len(names):
                kept = pc.is_in(cells[column], pa.array(names, pa.string()))
                cells = cells.set_column(
                    cells.column_names.index(column), column, pc.if_else(kept, cells[column], OTHER)
                )
        return cells

    def _follow(self, ranked: dict[str, Ranking], before: RunningTally) -> None:
        """Carries on from `before` if its names are few and none is under OTHER; else starts afresh."""
        held = {column: set(pc.unique(before.cells[column]).to_pylist()) for column in self._caps}
        if any(OTHER in its or len(its) > 2 * self._caps[column] for column, its in held.items()):
            before, held = RunningTally(self._ledger, self._grouping), {column: set() for column in held}
        self._followed = {column: its | {name for name, _ in ranked[column]} for column, its in held.items()}
        names = {column: tuple(sorted(its)) for column, its in self._followed.items()}
        before.grouping = replace(self._grouping, models=names["model"], values=names.get("value"))
        self._running = before

    def _largest(self, span: Span, column: str) -> Ranking:
        # Twice the cap are followed, so that two names trading places do not each time cost a new tally.
        segment = self._grouping.segment if column == "value" else None
        return self._ledger.largest(span, segment, 2 * self._caps[column])

    def _ranking(self, cells: pa.Table, span: Span, column: str) -> Ranking:
        """From the tally alone, where the names that it does not follow are too small to matter."""
        sums = cells.group_by(column, use_threads=False).aggregate([("rows", "sum")])
        rows = dict(zip(sums[column].to_pylist(), map(int, sums["rows_sum"].to_pylist()), strict=True))
        unfollowed = rows.pop(OTHER, 0)
        ranking = sorted(rows.items(), key=lambda pair: (-pair[1], pair[0]))
        cap = self._caps[column]
        if not unfollowed or (len(ranking) > cap and unfollowed < ranking[cap - 1][1]):
            return ranking
        return self._largest(span, column)


def _named(ranking: Ranking, cap: int, total: float) -> list[str]:
    least = _LEAST_SHARE * total if len(ranking) > cap else 0
    return [name for name, rows in ranking[:cap] if rows >= least]

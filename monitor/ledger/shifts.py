"""How several moving spans have changed, from one query: planning it costs more than running it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from monitor.config.settings import Config
from monitor.ledger.cells import MEASURES, Grouping, Span
from monitor.ledger.tally_query import Piece, tally_sql


class Shifts:
    """Pairs of an old span and a new. The old share one `known_by` and `cycle`; the new, one no earlier.

    All their edges cut time into zones. The query gives, by zone, what is new since then, and also what
    there was then wherever some span has entered or left.
    """

    def __init__(self, moves: Sequence[tuple[Span, Span]], cycle: int) -> None:
        self._cycle = cycle
        self._old_known, self._new_known = (span.known_by for span in moves[0])
        self._edges = sorted({edge for pair in moves for span in pair for edge in (span.start, span.end)})
        ends = np.array(self._edges[1:])
        inside = [[(span.start < ends) & (ends <= span.end) for span in pair] for pair in moves]
        self._was_in, self._is_in = np.array(inside, np.int64).transpose(1, 0, 2)

    def sql(self, config: Config, grouping: Grouping) -> str:
        whole, before = Span(self._edges[0], self._edges[-1], self._new_known), f"cycle <= {self._cycle}"
        pieces = [
            Piece(1, whole, f"cycle > {self._cycle}"),
            Piece(1, whole, f"{before} AND known_at > {self._old_known}", moves_only=True),
        ]
        crossed = (self._was_in != self._is_in).any(axis=0)
        for (start, end), needed in zip(pairwise(self._edges), crossed, strict=True):
            if needed:
                pieces.append(Piece(1, Span(start, end, self._old_known), before, tag=1))
        zones = "".join(f" WHEN time <= {end} THEN {zone}" for zone, end in enumerate(self._edges[1:]))
        return tally_sql(config, pieces, grouping, f"tag, CASE{zones} END AS zone")

    def changes(self, cells: pa.Table) -> list[pa.Table]:
        """For each pair, the cells to add to its old tally."""
        zone, was_there = cells["zone"].to_numpy(), cells["tag"].to_numpy()
        changes = []
        for was_in, is_in in zip(self._was_in, self._is_in, strict=True):
            sign = is_in[zone] - was_there * was_in[zone]
            own = cells.filter(sign != 0)
            signed = {name: own[name].to_numpy() * sign[sign != 0] for name in MEASURES}
            changes.append(pa.table({name: signed.get(name, own[name]) for name in cells.column_names}))
        return changes

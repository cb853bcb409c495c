"""A Grouping as keys: first as small whole numbers, which are quick to sum by, and last as what they mean."""

from collections.abc import Callable, Sequence
from math import inf
from sys import float_info

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats, Integers
from monitor.config.settings import Config
from monitor.ledger.cells import OTHER, Grouping
from monitor.ledger.columns import Columns
from monitor.ledger.queries.bins import COARSE, cuts_reached, least_scores
from monitor.times import steps_up

_OTHER = pa.scalar(OTHER)  # Arrow takes 0.1 ms to infer the type of a plain value


class Keys:
    """`frauds` are the scores at which "exact" cells are cut."""

    def __init__(self, config: Config, grouping: Grouping, frauds: Sequence[float] | Floats = ()) -> None:
        self._grouping, self._limits = grouping, config.scores.range
        configured = (config.scores.threshold, *config.scores.thresholds.values())
        own = (
            grouping.cells if isinstance(grouping.cells, tuple) else [t for t in configured if t is not None]
        )
        self._cuts = np.union1d(np.array(own, np.float64), frauds)
        self._steps = {name: step for name in ("period", "known", "age") if (step := getattr(grouping, name))}

    def numbered(self, keys: Columns, rows: Columns, bins: Callable[[], Integers] | None) -> Columns:
        """Adds to `keys`, which have `model` and any `value`. Without `bins`, the scores are cells'."""
        grouping = self._grouping
        keys = capped(keys, "model", grouping.models)
        if grouping.segment:
            keys = capped(keys, "value", grouping.values)
        if grouping.period:
            keys = keys.having(period=steps_up(rows["time"], grouping.period))
        if grouping.known and grouping.known == grouping.period and not rows["age"].any():
            keys = keys.having(known=keys["period"])
        elif grouping.known:
            keys = keys.having(known=steps_up(rows["time"] + rows["age"], grouping.known))
        if grouping.age:
            keys = keys.having(age=steps_up(rows["age"], grouping.age))
        if grouping.cells is None:
            return keys.having(score=0.0)
        if isinstance(grouping.cells, tuple):
            return keys.having(cut=cuts_reached(rows["score"], self._cuts))
        if bins is None:
            return keys.having(score=rows["score"])
        cut = cuts_reached(rows["score"], self._cuts)
        if grouping.cells == "exact":
            return keys.having(cut=cut, above=rows["score"] > np.append(-inf, self._cuts)[cut])
        return keys.having(cut=cut, bin=bins() if grouping.cells == "fine" else bins() >> COARSE)

    def meant(self, cells: Columns) -> Columns:
        cells = cells.having(**{name: cells[name] * step for name, step in self._steps.items()})
        if "cut" not in cells.arrays:
            return cells
        score = np.append(-inf, self._cuts)[cells["cut"]]
        if "above" in cells.arrays:
            bottom = max(self._limits[0] if self._limits else -inf, -float_info.max)
            score = np.where(
                cells["cut"] == 0, bottom, np.where(cells["above"], np.nextafter(score, inf), score)
            )
        elif "bin" in cells.arrays:
            fine = cells["bin"] << (0 if self._grouping.cells == "fine" else COARSE)
            score = np.maximum(score, least_scores(fine, self._limits))
        return cells.without("cut", "above").having(score=score)


def capped(rows: Columns, column: str, named: Sequence[str] | None) -> Columns:
    """With OTHER for all but the named."""
    if named is None:
        return rows
    names = rows.names[column]
    kept = pc.is_in(names, pa.array(named, pa.string()))
    return rows.having_text(column, rows[column], pc.if_else(kept, names, _OTHER))

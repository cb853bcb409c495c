"""What each stored row adds to its cell."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats, Integers
from monitor.config.settings import Config
from monitor.events.schema import segment_column
from monitor.ledger.cells import MEASURES, MISSING, ROWS, Grouping
from monitor.ledger.columns import NO_NAME, Array, Columns
from monitor.ledger.queries.bins import bins_of
from monitor.ledger.queries.keys import Keys
from monitor.ledger.sums import sums_by
from monitor.memo import remembered

_ONE = np.ones(1)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def columns_for(grouping: Grouping) -> set[str]:
    """Those of a stored row that its cell depends on."""
    names = {"model", "score", "threshold"}
    if grouping.by_outcome or grouping.frauds_only or grouping.measures != ROWS:
        names |= {"blocked", "label", "amount", "currency", "propensity"}
    if grouping.segment:
        names.add(segment_column(grouping.segment))
    if grouping.period or grouping.known:
        names.add("time")
    return names | ({"feed"} if grouping.moves_only else set())


def weights(rows: Columns) -> Floats:
    if np.isnan(rows["propensity"]).all():
        return _ONE
    return np.where(np.isnan(rows["propensity"]), 1, np.where(rows["blocked"], 0, 1 / rows["propensity"]))


def with_values(rows: Columns, segment: str) -> Columns:
    column = segment_column(segment)
    return rows.having_text("value", rows[column], rows.names[column].fill_null(MISSING))


class Shares:
    """Of rows that have a `sign`. What several groupings need is worked out once.

    `cached_property` would not do: before Python 3.12 it lets only one thread work at a time.
    """

    def __init__(self, config: Config, rows: Columns) -> None:
        self._config, self._rows = config, rows

    def cells(self, grouping: Grouping, keys: Keys, more_keys: Sequence[str] = ()) -> Columns:
        """Numbered by `keys`, with each measure times its scale."""
        rows = self._rows
        own = rows.only(["model", *more_keys, *(["feed"] if grouping.moves_only else [])])
        own = own.having(flagged=rows["score"] >= rows["threshold"])
        if grouping.segment:
            named = with_values(rows, grouping.segment)
            own = own.having_text("value", named["value"], named.names["value"])
        if grouping.by_outcome:
            own = own.having(blocked=rows["blocked"], label=rows["label"])
            own = own.having_text("currency", *self._currency())
        shares = (
            {"rows": rows["sign"]}
            if grouping.measures == ROWS
            else {name: self._measures()[name] for name in grouping.measures}
        )
        return sums_by(keys.numbered(own, rows, self._bins), shares)

    @remembered
    def _bins(self) -> Integers:
        return bins_of(self._rows["score"], self._config.scores.range)

    @remembered
    def _currency(self) -> tuple[Array, pa.Array]:
        """That of an amount which no rate converts."""
        rows, names = self._rows, self._rows.names["currency"]
        rated = pc.is_in(names, pa.array(self._config.figures.currency_rates, pa.string()))
        names = pa.concat_arrays([pc.if_else(rated, NO_NAME[0], names), NO_NAME])
        unpriced = np.isnan(rows["amount"])
        places = np.where(unpriced, len(names) - 1, rows["currency"]) if unpriced.any() else rows["currency"]
        return places, names

    @remembered
    def _measures(self) -> Mapping[str, Floats]:
        rows, rates = self._rows, self._config.figures.currency_rates
        weight, amount = weights(rows), rows["amount"]
        if rates:
            amount = amount * rows.by_name(
                "currency", lambda names: pa.array([float(rates.get(it, 1)) for it in names.to_pylist()])
            )
        priced, unpriced = weight, np.isnan(amount)
        if unpriced.any():
            priced, amount = weight * ~unpriced, np.where(unpriced, 0, amount)
        weighted = _times(weight, amount)
        twice_weighted = _times(weight * weight, amount)
        # Twelve bits that differ between scores: their spread shows whether a cell's scores are all tied.
        bits = (rows["score"] + 0.0).view(np.uint64)
        bits ^= bits >> np.uint64(32)
        bits *= _MIXER
        bits >>= np.uint64(52)
        mark = bits.view(np.int64).astype(np.float64)
        shares = {
            "rows": _ONE,
            "weight": weight,
            "weight2": weight * weight,
            "priced": priced,
            "amount": weighted,
            "amount_w2": twice_weighted,
            "amount2_w2": twice_weighted * amount,
            "score_sum": rows["score"],
            "hash": mark,
            "hash2": mark * mark,
        }
        return {name: _times(rows["sign"], _in_units(its, MEASURES[name])) for name, its in shares.items()}


def _times(factor: Array, values: Floats) -> Floats:
    return values if len(factor) == 1 and factor[0] == 1 else factor * values


def _in_units(values: Floats, scale: int) -> Floats:
    if scale == 1:
        return values
    with np.errstate(over="ignore"):
        units = values * scale
    return np.rint(units, out=units)

"""The transactions of one model, as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Flags, Floats
from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.events.schema import Label
from monitor.metrics.rows import tally_of_rows
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import with_stand_ins


@dataclass(frozen=True)
class Rows:
    """NaN is a missing number, and None a column that the file lacks."""

    score: Floats
    fraud: Flags
    legit: Flags  # labelled so; a row with no label is neither
    threshold: Floats | float | None  # one for each row only where they differ
    amount: Floats | None = None
    blocked: Flags | None = None
    propensity: Floats | None = None
    currencies: frozenset[str] = frozenset()  # as in a Tally

    @cached_property
    def flagged(self) -> Flags:
        return self.score >= (np.inf if self.threshold is None else self.threshold)

    def tally(self, thresholds: tuple[float, ...]) -> Tally:
        """Exact at each of the thresholds."""
        tally = tally_of_rows(
            self.score,
            self.fraud,
            self.flagged,
            legit=self.legit,
            amount=self.amount,
            blocked=self.blocked,
            propensity=self.propensity,
            currencies=self.currencies,
            thresholds=thresholds,
        )
        return with_stand_ins(tally)


class Rival(NamedTuple):
    names: tuple[str, str]  # of the rows' own scores, and of these
    score: Floats  # for each row; NaN where there is none


def rows_of(table: pa.Table, config: Config, threshold: float | None) -> Rows:
    """From the table of a labelled file. `threshold` outranks the rows' own."""

    def column(name: str) -> Any:
        return table[name].to_numpy() if name in table.column_names else None

    label, amount = column("label"), column("amount")
    currencies: set[str] = set()
    if amount is not None and "currency" in table.column_names:
        rates = config.figures.currency_rates
        used = pc.unique(table["currency"].filter(table["amount"].is_valid())).drop_null().to_pylist()
        currencies = {"" if currency in rates else currency for currency in used}
        if rates:
            currencies.add("")  # that of the costs, which a currency with no rate is unlike
            place = pc.index_in(table["currency"], pa.array(list(rates)))
            amount = amount * pa.array(list(rates.values()), pa.float64()).take(place).fill_null(1).to_numpy()
    return Rows(
        score=column("score"),
        fraud=label == int(Label.FRAUD),
        legit=label == int(Label.LEGIT),
        threshold=_in_force(column("threshold"), config.scores.threshold) if threshold is None else threshold,
        amount=amount,
        blocked=column("blocked"),
        propensity=column("propensity"),
        currencies=frozenset(currencies),
    )


def _in_force(own: Floats | None, configured: float | None) -> Floats | float | None:
    if own is None or np.isnan(own).all():
        return configured
    if np.isnan(own).any():
        raise UserError(
            "Some rows have a threshold and some have none. Give --threshold for all of them, "
            "or scores.threshold in a config for those that have none."
        )
    return float(own[0]) if (own == own[0]).all() else own

"""Transactions summed into cells: what the ledger gives, and what every figure is made from."""

from dataclasses import MISSING, dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Floats


@dataclass(frozen=True)
class Tally:
    """One entry a cell, in no order. Cells may repeat, and then add up.

    A row's weight is 1, or with a propensity 1 / propensity if it was allowed and 0 if it was blocked.
    """

    # The least score that the cell's rows can have; they are all below the next higher `score` in the
    # tally. Cells break at the config's thresholds, so `score >= threshold` is exact for those.
    score: Floats
    flagged: Flags  # at the threshold that was in force for the row
    blocked: Flags
    fraud: Flags  # labelled fraud
    legit: Flags  # labelled legitimate; a row with no label is neither

    rows: Floats
    weight: Floats
    weight2: Floats  # sum of weight²
    priced: Floats  # the weight of the rows that have an amount
    amount: Floats  # sum of weight * amount
    amount_w2: Floats  # sum of weight² * amount
    amount2_w2: Floats  # sum of weight² * amount²
    score_sum: Floats  # unweighted, each score to six places
    # Sums of a 12-bit hash of the score and of its square: rows * hash2 == hash² where all scores tie.
    hash: Floats
    hash2: Floats

    currencies: frozenset[str] = frozenset()  # see `unlike_currencies`
    # What one more flagged, and unflagged, fraud would weigh, where that is more than the rows beside it do.
    fraud_units: tuple[float, float] | None = None

    @property
    def unlike_currencies(self) -> bool:
        """Holds each currency that has no rate, and "" if any amount was converted by one."""
        return len(self.currencies) > 1

    def where(self, chosen: Flags | NDArray[np.intp]) -> Self:
        columns = {name: getattr(self, name)[chosen] for name in COLUMNS}
        return replace(self, **columns)


COLUMNS = tuple(column.name for column in fields(Tally) if column.default is MISSING)

"""The delay curve: how much of a transaction's fraud has been reported at each age."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from monitor.arrays import Floats
from monitor.events.schema import Label

LEAST_FRAUDS = 20  # that teach a curve


@dataclass(frozen=True)
class Delay:
    """Of one kind of fraud. Reversals can take it a little past 1 on the way."""

    ages: Floats  # evenly spaced, from 0
    reported: Floats  # the rows labelled fraud at each age, over those at maturity
    frauds: float  # the rows at maturity

    @classmethod
    def from_counts(cls, net: Floats, step: int) -> Self:
        """`net[k]` rows became fraud, less those that ceased to be, at ages that round up to k steps."""
        total = np.cumsum(net)
        frauds = float(total[-1])
        reported = np.maximum(total, 0) / frauds if frauds > 0 else np.zeros(len(net))
        return cls(np.arange(len(net), dtype=np.float64) * step, reported, frauds)

    @property
    def learned(self) -> bool:
        return self.frauds >= LEAST_FRAUDS

    def at(self, ages: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(ages, float), self.ages, self.reported, left=0.0))

    def quantile(self, share: float) -> int:
        """The age by which that share has been reported."""
        after = int(np.argmax(self.reported >= share))
        between = slice(max(after - 1, 0), after + 1)
        return round(float(np.interp(share, self.reported[between], self.ages[between])))


@dataclass(frozen=True)
class DelayCurve:
    flagged: Delay
    passed: Delay

    @classmethod
    def from_cells(cls, cells: pa.Table, step: int) -> Self:
        """From the cells of mature transactions, grouped with `age=step` and `at_maturity`.

        In the daily cells of `history`, age counts from the end of the transaction's day. `at(k * DAY)` is
        then the share of a whole day's frauds that is known k midnights after the one that ends it.
        """
        fraud = cells["label"].to_numpy() == Label.FRAUD
        flagged, rows = cells["flagged"].to_numpy(), cells["rows"].to_numpy()
        steps = np.maximum(cells["age"].to_numpy() // step, 0)
        return cls(
            *(
                Delay.from_counts(np.bincount(steps[side], rows[side], 1).astype(np.float64), step)
                for side in (fraud & flagged, fraud & ~flagged)
            )
        )

    def of(self, flagged: bool) -> Delay:
        return self.flagged if flagged else self.passed

"""Scored transactions, and tallies of them, for the tests of figures."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.metrics.rows import tally_of_rows
from monitor.metrics.rules import Costs, Price
from monitor.metrics.tally import COLUMNS, Tally

COSTS = Costs(true_positive=Price(2), false_positive=Price(5, 0.02), false_negative=Price(15, 1))


@dataclass
class Sample:
    score: np.ndarray
    fraud: np.ndarray
    amount: np.ndarray

    def tally(self, threshold=0.5, **more):
        return tally_of_rows(
            self.score, self.fraud, self.score >= threshold, **{"amount": self.amount, **more}
        )

    def row_costs(self, flagged):
        prices = np.array(COSTS)[2 * ~flagged + ~self.fraud]
        return prices[:, 0] + prices[:, 1] * self.amount


def sample(seed=0, rows=2000, rate=0.05, shift=3.0, shape=lambda probability: probability):
    random = np.random.default_rng(seed)
    fraud = random.random(rows) < rate
    logit = random.normal(-3, 1.5, rows) + shift * fraud
    return Sample(shape(1 / (1 + np.exp(-logit))), fraud, random.lognormal(4, 1, rows).round(2))


def counted(*groups, **more):
    """A tally from (rows, score, state) or (rows, score, state, amount), at the threshold 0.5.

    A state has the words fraud or legit if it is labelled, and blocked if it was.
    """
    sizes = [group[0] for group in groups]

    def column(read):
        return np.repeat([read(*group[1:]) for group in groups], sizes)

    score = column(lambda score, *_: float(score))
    return tally_of_rows(
        score,
        column(lambda _, state, *rest: "fraud" in state),
        score >= 0.5,
        legit=column(lambda _, state, *rest: "legit" in state),
        blocked=column(lambda _, state, *rest: "blocked" in state),
        amount=column(lambda _, state, amount=np.nan: float(amount)),
        **more,
    )


def binned(tally, top=1.0):
    """A tally of distinct scores from 0 to `top`, put into steps of asinh(logit / 4) as the ledger does."""
    odds = np.maximum(tally.score, 1e-100) / np.maximum(top - tally.score, 1e-100)
    step = np.floor(np.arcsinh(np.log(odds) / 4) * 1408)
    edge = np.minimum(top / (1 + np.exp(-4 * np.sinh(step / 1408))), top)
    mark = np.random.default_rng(0).integers(4096, size=len(edge))[
        np.unique(tally.score, return_inverse=True)[1]
    ]
    cells = replace(tally, hash=tally.rows * mark, hash2=tally.rows * mark**2)
    key = step * 4 + tally.fraud * 2 + tally.flagged
    _, first, cell = np.unique(key, return_index=True, return_inverse=True)
    columns = {name: getattr(cells, name) for name in COLUMNS}
    summed = {
        name: column[first] if column.dtype == bool else np.bincount(cell, column)
        for name, column in columns.items()
    }
    return Tally(**{**summed, "score": edge[first]})

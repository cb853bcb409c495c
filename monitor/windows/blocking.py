"""Payments that are declined without the events saying so: they look like flags that were never fraud."""

import math
from collections.abc import Iterator

import numpy as np

from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.curve import FN, FP, TN, TP, Curve, above
from monitor.metrics.figures import Reason
from monitor.metrics.tally import Tally

UNDECLARED_BLOCKING = Reason(
    "undeclared_blocking",
    "flagged transactions are labelled fraud less often than those just under the threshold, so they seem "
    "to be declined; send `blocked` with each score, and `propensity` if some are let through",
)
# The figures that count on the outcome of flagged transactions.
BLINDED_KEYS = frozenset(key for key, figure in CATALOGUE.items() if figure.needs_labels) - {
    "approved_fraud_rate",
    "false_negatives",
    "true_negatives",
}

_BANDS = (1, 4)  # "just under" is the next so many times as many rows as were flagged
_LEAST_ROWS = 50
_RANKING = 3  # times the fraud rate further down; an inverted or useless model has no more than that rate
_EVIDENCE = 20  # a likelihood-ratio statistic: one chance in 200 even if frauds come three to a card


def blocks_undeclared(tally: Tally, silence_is_legit: bool = True, *, suspected: bool = False) -> bool:
    """Whether the model ranks well up to the threshold, and yet fraud falls off above it.

    Where a longer span has shown it, it is `suspected`, and then stands unless these rows speak against it.
    """
    curve = Curve(tally.where(~tally.blocked) if tally.blocked.any() else tally, silence_is_legit)
    rows = curve.by_outcome(curve.tally.rows)
    flagged, caught = float(rows[TP] + rows[FP]), float(rows[TP])
    if suspected:
        return flagged > 0 and (caught <= rows[FN] or caught * (rows[FN] + rows[TN]) <= rows[FN] * flagged)
    # The band holds no more than the missed frauds, so most tallies are cleared without sorting their cells.
    if flagged < _LEAST_ROWS or caught >= rows[FN]:
        return False
    return any(
        frauds / band > _RANKING * frauds_below / below
        and _excess(frauds, band, frauds_below, below) > _EVIDENCE
        and _excess(frauds, band, caught, flagged) > _EVIDENCE
        for frauds, band, frauds_below, below in _bands(curve, flagged)
    )


def _bands(curve: Curve, flagged: float) -> Iterator[tuple[float, float, float, float]]:
    """The frauds and rows just under the threshold, and the frauds and rows below those."""
    by_level = curve.by_level(curve.tally.rows)
    frauds, rows = above(by_level[FN]), above(by_level[FN] + by_level[TN])
    for times in _BANDS:
        cut = int(np.searchsorted(rows, times * flagged))
        if cut < len(rows) and rows[cut] <= rows[-1] / 2:
            yield frauds[cut], rows[cut], frauds[-1] - frauds[cut], rows[-1] - rows[cut]


def _excess(frauds: float, rows: float, other_frauds: float, other_rows: float) -> float:
    """The evidence that the first rate is the higher."""
    if frauds * other_rows <= other_frauds * rows:
        return 0.0
    rate = (frauds + other_frauds) / (rows + other_rows)
    pairs = ((frauds, rows), (other_frauds, other_rows))
    return 2 * sum(seen * math.log(seen / (rate * among)) for seen, among in pairs if seen > 0)

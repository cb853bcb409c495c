"""Whether binned cells are fine enough for the ranking figures."""

import math

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.metrics.curve import FRAUD, LEGIT, Curve, both, ratio
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally

AUC_TOLERANCE = 1e-4
TOLERANCE = 2e-3  # of partial AUC and average precision

_DEVIATIONS = 4
# How far the order within a bin may lean one way, for each share of a class that the bin holds. Smooth
# scores lean about a tenth of this; a bin that holds 5% of a class is not trusted at all.
_LEAN_BY_SHARE = 10


def needs_exact(tally: Tally, rules: Rules = Rules(), *, auc_only: bool = False) -> bool:  # noqa: B008 (frozen)
    """Whether the order that the bins have lost could move a figure past its tolerance."""
    curve = Curve(tally, rules.silence_is_legit)
    if curve.frauds <= 0 or curve.legits <= 0:
        return False
    fraud, legit = curve.fraud * _untied(curve), curve.legit
    caught, alarms = curve.caught[:-1], curve.false_alarms[:-1]
    order = _LostOrder(curve)

    pairs = fraud / curve.frauds * legit / curve.legits
    if order.doubt(pairs) > AUC_TOLERANCE:
        return True
    if auc_only:
        return False

    room = np.clip(rules.max_fpr * curve.legits - alarms, 0, legit)
    early_pairs = fraud / curve.frauds * room / curve.legits * (2 - ratio(room, legit))
    if order.doubt(early_pairs / (rules.max_fpr * (2 - rules.max_fpr))) > TOLERANCE:
        return True

    def precision(frauds_first: Floats, legits_first: Floats | float) -> Floats:
        return ratio(caught + frauds_first, caught + frauds_first + alarms + legits_first)

    middle, recall = (fraud + np.minimum(fraud, 1)) / 2, fraud / curve.frauds
    # Average precision takes a level as tied, and so reads precision at its end and not in its middle.
    bias = float((recall * (precision(middle, legit / 2) - precision(fraud, legit))).sum())
    return abs(bias) + order.doubt(recall * (precision(middle, 0) - precision(middle, legit))) > TOLERANCE


def _untied(curve: Curve) -> Flags:
    tally = curve.tally
    rows, hashes, squares = (
        curve.by_level(sums).sum(axis=0) for sums in (tally.rows, tally.hash, tally.hash2)
    )
    untied: Flags = squares - ratio(hashes * hashes, rows) > 0.25 + 1e-15 * squares
    return untied


class _LostOrder:
    """What is left to know of the order of frauds and legitimate transactions within each bin."""

    def __init__(self, curve: Curve) -> None:
        rows, sums = curve.by_level(curve.tally.rows), curve.by_level(curve.tally.score_sum)
        fraud_mean, legit_mean = (ratio(both(sums[side]), both(rows[side])) for side in (FRAUD, LEGIT))
        self._ahead = np.sign(np.round(fraud_mean - legit_mean, 9))
        # One over the effective number of rows; with them, Mann and Whitney's variance under a random order.
        of_fraud = ratio(both(curve.weight2[FRAUD]), curve.fraud**2)
        of_legit = ratio(both(curve.weight2[LEGIT]), curve.legit**2)
        self._variance = (of_fraud + of_legit + of_fraud * of_legit) / 12
        share = np.maximum(curve.fraud / curve.frauds, curve.legit / curve.legits)
        self._lean = np.minimum(_LEAN_BY_SHARE * share, 0.5)

    def doubt(self, stake: Floats) -> float:
        """A bound on the error of a figure to which each bin adds between -stake / 2 and stake / 2."""
        chance = _DEVIATIONS * math.sqrt((stake * stake * self._variance).sum())
        seen = abs((stake * self._ahead).sum()) / 2
        return float(min(stake.sum() / 2, chance + max(seen, (stake * self._lean).sum())))

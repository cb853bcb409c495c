"""Blocked payments whose outcome nobody knows: how far could they move a figure?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.arrays import Flags
from monitor.metrics.catalogue import CATALOGUE, Figure
from monitor.metrics.curve import Curve, above, ratio
from monitor.metrics.figures import Estimate, Reason
from monitor.metrics.intervals import limits
from monitor.metrics.reasons import OUTCOMES_UNKNOWN
from monitor.metrics.tally import Tally
from monitor.wording import quantity

# How far apart a figure's extremes may be while it still has a value.
_OF_VALUE = 0.01
# A handful of unknown rows, in number or beside the known frauds, may move it further.
_HANDFUL, _HANDFUL_OF_FRAUDS = 5, 0.05
_HANDFUL_OF_VALUE, _HANDFUL_OF_INTERVAL = 0.05, 0.25


def with_stand_ins(tally: Tally) -> Tally:
    """Blocked rows weigh 0 because allowed ones stand in for them. Where none does, they count themselves."""
    if not tally.blocked.any():
        return tally
    weightless = tally.blocked & (tally.weight == 0)
    if not weightless.any() or (tally.weight > tally.rows * (1 + 1e-6)).any():
        return tally
    rows = tally.rows * weightless
    return replace(tally, weight=tally.weight + rows, weight2=tally.weight2 + rows)


def unknown_cells(tally: Tally) -> Flags:
    """Blocked, with neither a label nor a propensity."""
    return tally.blocked & ~(tally.fraud | tally.legit) & (tally.weight > 0)


def extremes(curve: Curve, unknown: Flags, ranking: bool) -> list[Tally]:
    """The tally with its unknown rows labelled in each way that takes some figure to an extreme."""
    tally = curve.tally
    guesses = [np.zeros_like(unknown), unknown, unknown & tally.flagged, unknown & ~tally.flagged]
    if ranking:
        guesses += _auc_extremes(curve, unknown)
    return [
        replace(tally, fraud=tally.fraud | fraud, legit=tally.legit | (unknown & ~fraud))
        for fraud in {guess.tobytes(): guess for guess in guesses}.values()
    ]


def _auc_extremes(curve: Curve, unknown: Flags) -> list[Flags]:
    """AUC is a sum of the frauds' ranks: best if the top unknown rows are fraud, worst if the bottom are."""
    open_weight = np.bincount(curve.level, curve.tally.weight * unknown, len(curve.scores))
    over = above(curve.fraud + curve.legit + open_weight)
    rank = over[-1] - (over[1:] + over[:-1]) / 2
    top, top_ranks = above(open_weight.astype(np.float64)), above(open_weight * rank)

    guesses = []
    for best, added, ranks in ((True, top, top_ranks), (False, top[-1] - top, top_ranks[-1] - top_ranks)):
        frauds = curve.frauds + added
        pairs = frauds * (over[-1] - frauds)
        area = ratio((curve.fraud * rank).sum() + ranks - frauds * frauds / 2, pairs)
        cut = np.argmax(np.where(pairs > 0, area if best else -area, -np.inf))
        guesses.append(unknown & ((curve.level < cut) == best))
    return guesses


def bounded(
    key: str, known: Estimate | Reason, possible: Sequence[Estimate | Reason], rows: float, frauds: float
) -> Estimate | Reason:
    """One figure, from its value on the known rows and its values at the extremes of `rows` unknown ones."""
    figure = CATALOGUE[key]
    estimates = [result for result in possible if isinstance(result, Estimate)]
    if not estimates:
        return possible[0]
    cause = f"the outcome of {quantity(rows)} blocked payment{'' if rows == 1 else 's'} is unknown"
    if len(estimates) < len(possible):
        return Reason(OUTCOMES_UNKNOWN, cause)

    least, most = min(each.value for each in estimates), max(each.value for each in estimates)
    if isinstance(known, Estimate):
        slack = _slack(figure, known, rows, frauds)
    else:
        known, slack = estimates[0], 0.0
    if most - least > slack:
        span = f"{figure.format(least)} to {figure.format(most)}"
        return Reason(OUTCOMES_UNKNOWN, f"{cause}, so it could be anything from {span}")
    value = min(max(known.value, least), most)
    if known.low is None and least == most:
        return Estimate(value)
    lows, highs = zip(*map(limits, estimates), strict=True)
    return Estimate(value, min(lows), max(highs))


def _slack(figure: Figure, known: Estimate, rows: float, frauds: float) -> float:
    if figure.unit == "score":  # its scale says nothing of how much a move matters
        return np.inf if rows <= _HANDFUL_OF_FRAUDS * frauds else 0.0
    if rows > max(_HANDFUL, _HANDFUL_OF_FRAUDS * frauds):
        return _OF_VALUE * abs(known.value)
    low, high = limits(known)
    return max(_HANDFUL_OF_VALUE * abs(known.value), _HANDFUL_OF_INTERVAL * (high - low))

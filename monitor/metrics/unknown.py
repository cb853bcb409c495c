"""Blocked payments whose outcome nobody knows: how far could they move a figure?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.curve import Curve, above, ratio
from monitor.metrics.figures import Estimate, Reason
from monitor.metrics.intervals import limits
from monitor.metrics.reasons import OUTCOMES_UNKNOWN
from monitor.metrics.tally import Flags, Tally
from monitor.wording import quantity

# Unknown rows hardly move a figure if its extremes differ by this share of it, or of its interval.
_OF_VALUE = 0.02
_OF_INTERVAL = 0.25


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
    if not isinstance(known, Estimate):
        known, slack = estimates[0], 0.0
    elif figure.unit == "score":  # its scale says nothing of how much a move matters
        slack = np.inf if rows <= _OF_VALUE * frauds else 0.0
    else:
        low, high = limits(known)
        slack = max(_OF_VALUE * abs(known.value), _OF_INTERVAL * (high - low))
    if most - least > slack:
        span = f"{figure.format(least)} to {figure.format(most)}"
        return Reason(OUTCOMES_UNKNOWN, f"{cause}, so it could be anything from {span}")
    value = min(max(known.value, least), most)
    if known.low is None and least == most:
        return Estimate(value)
    lows, highs = zip(*map(limits, estimates), strict=True)
    return Estimate(value, min(lows), max(highs))

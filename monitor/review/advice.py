"""Should the threshold move, where to, and what is that worth?

The cheapest threshold on some data always looks better there than it is. So the transactions are dealt into
two halves by alternate stretches of time, and each is priced at the threshold that the other would choose.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.config.review import Review as Limits
from monitor.metrics.cost import deployed_cost
from monitor.metrics.curve import FN, TP
from monitor.metrics.figures import Estimate
from monitor.metrics.gap import fraud_stake
from monitor.metrics.intervals import limits as ends_of
from monitor.metrics.intervals import skewed
from monitor.metrics.normal import Z95
from monitor.metrics.rules import Costs
from monitor.review.ladder import Ladder
from monitor.times import DAY, HOUR, MINUTE

Verdict = Literal["hold", "lower", "raise", "insufficient_evidence"]
Ground = Literal[
    "cheaper",
    "no_better",
    "too_small",
    "unproven",
    "over_limit",
    "out_of_reach",
    "unpriced",
    "few_frauds",
    "flags_find_nothing",
    "no_basis",
]

LEAST_FRAUDS = 50
_WORTH_A_MOVE = 0.01  # of the cost
_WORTH_WAITING_FOR = 0.1  # an unproven saving this large is no ground to say that all is well
_TRUST = 0.45  # set by the coverage that benchmarks/review.py measures
_LEAST_STRETCHES = 14
_STRETCHES = (DAY, 8 * HOUR, HOUR, 5 * MINUTE)  # three to a day, so that each half sees every hour
_NOTHING = Estimate(0.0, 0.0, 0.0)


class Move(NamedTuple):
    threshold: float
    weekly_saving: Estimate | None  # None where it cannot be priced


@dataclass(frozen=True)
class Advice:
    verdict: Verdict
    ground: Ground
    advised: Move | None = None  # the deployed threshold, to hold
    runner_up: Move | None = None  # the cheapest other threshold, where it is not advised
    limited: bool = False  # a cheaper threshold lies beyond the user's limits


class Bounds(NamedTuple):
    allowed: Flags  # by threshold
    breach: str | None  # the limit that today's threshold is over


class Parts(NamedTuple):
    """The same transactions, dealt out in two ways."""

    halves: Sequence[Ladder]  # the even stretches of time, and the odd ones
    stretches: Sequence[Ladder]


def stretch_for(length: int) -> int:
    """Long stretches keep the frauds of one card, or one attack, on one side."""
    return next((each for each in _STRETCHES if length >= _LEAST_STRETCHES * each), _STRETCHES[-1])


def bounds_of(ladder: Ladder, limits: Limits, daily_flags: Floats, flags_today: float) -> Bounds:
    """A threshold is allowed only if it is within the limits whatever the unknown outcomes are."""
    allowed, breach = np.ones(len(ladder.thresholds), np.bool_), None
    if limits.max_fpr is not None:
        at_worst = ladder.legits + ladder.unknown
        allowed &= ladder.over(at_worst) <= limits.max_fpr * at_worst.sum()
        if ladder.legits @ ladder.today > limits.max_fpr * at_worst.sum():
            breach = "max_fpr"
    if limits.max_flags_per_day is not None:
        allowed &= daily_flags <= limits.max_flags_per_day
        if flags_today > limits.max_flags_per_day:
            breach = "max_flags_per_day"
    return Bounds(allowed, breach)


def advise(ladder: Ladder, parts: Parts, bounds: Bounds, weekly: float) -> Advice:
    deployed = ladder.deployed.threshold
    thresholds = np.array(ladder.thresholds)
    frauds = ladder.tally.rows[ladder.tally.fraud].sum()
    enough = frauds >= LEAST_FRAUDS and all(half.tally.rows.any() for half in parts.halves)
    futile = _flags_find_nothing(ladder)
    priced = enough and not futile and isinstance(ladder.costs, Costs)
    options = bounds.allowed & ladder.knowable

    if bounds.breach:
        if not bounds.allowed.any():
            return Advice("insufficient_evidence", "out_of_reach")
        within = priced and options.any()
        move = _cheapest(ladder, parts, options, weekly) if within else None
        move = move or Move(float(thresholds[bounds.allowed][0]), None)
        return Advice("raise" if move.threshold >= deployed else "lower", "over_limit", move)
    if not isinstance(ladder.costs, Costs):
        return Advice("insufficient_evidence", "unpriced")
    if not enough:
        return Advice("insufficient_evidence", "few_frauds")
    if futile:
        return Advice("insufficient_evidence", "flags_find_nothing")

    stay = Move(deployed, _NOTHING)
    options |= (thresholds == deployed) & ladder.deployed.sole
    changes = ladder.cost_changes[0]
    best = changes[options].min(initial=0.0)
    worth = _WORTH_A_MOVE * abs(deployed_cost(ladder.curve, ladder.costs))
    limited = bool(changes[ladder.knowable].min(initial=0.0) < best - worth)
    if best >= 0:
        return Advice("hold", "no_better", stay, limited=limited)
    move = _cheapest(ladder, parts, options, weekly)
    assert move.weekly_saving is not None
    saving, (low, _) = move.weekly_saving.value, ends_of(move.weekly_saving)
    if low > 0 and saving >= worth * weekly and move.threshold != deployed:
        return Advice("lower" if move.threshold < deployed else "raise", "cheaper", move, limited=limited)
    if low <= 0 and saving >= worth * weekly * _WORTH_WAITING_FOR / _WORTH_A_MOVE:
        return Advice("insufficient_evidence", "unproven", None, move, limited)
    ground: Ground = "too_small" if low > 0 else "no_better" if saving < worth * weekly else "unproven"
    return Advice("hold", ground, stay, move, limited)


def _flags_find_nothing(ladder: Ladder) -> bool:
    """Then the scores are broken, or flagged payments are silently declined: either way, costs mislead."""
    caught, false_alarms, missed, passed = ladder.curve.totals
    declared = ladder.unknown @ ladder.tally.flagged > 0
    expected = (caught + false_alarms) * missed / max(missed + passed, 1)
    return bool(not declared and false_alarms >= LEAST_FRAUDS and caught <= expected)


def _cheapest(ladder: Ladder, parts: Parts, options: Flags, weekly: float) -> Move:
    """The cheapest option on all the data, with what such a choice saves on data that it has not seen."""

    def choice(among: Ladder) -> int:
        # Of equally cheap ones, the nearest to the deployed threshold.
        distance = np.abs(np.array(ladder.thresholds) - ladder.deployed.threshold)
        return int(np.lexsort((distance, np.where(options, among.cost_changes[0], np.inf)))[0])

    halves, stretches = parts
    others_choice = [choice(half) for half in reversed(halves)]
    saving, variance = np.sum(
        [_saving(half, step) for half, step in zip(halves, others_choice, strict=True)], axis=0
    )
    step = choice(ladder)
    variance = max(variance, ladder.cost_changes[1][step])
    estimate = _with_interval(ladder, step, float(saving), float(variance), _burstiness(stretches, step))
    return Move(
        ladder.thresholds[step], Estimate(*(weekly * each for each in (estimate.value, *ends_of(estimate))))
    )


def _saving(ladder: Ladder, step: int) -> tuple[float, float]:
    changes, variances = ladder.cost_changes
    return -float(changes[step]), float(variances[step])


def _burstiness(stretches: Sequence[Ladder], step: int) -> float:
    """How many times more the saving varies between stretches than independent transactions would make it.

    It is widened for being learned from few stretches, as Student's t is against the normal.
    """
    savings, variances = np.array([_saving(stretch, step) for stretch in stretches]).T
    rows = np.array([stretch.tally.rows.sum() for stretch in stretches])
    freedom = len(stretches) - 1
    spread = np.square(savings - savings.sum() * rows / rows.sum()).sum() * len(stretches) / freedom
    student = 1 + (Z95**2 + 1) / (4 * freedom) + (5 * Z95**4 + 16 * Z95**2 + 3) / (96 * freedom**2)
    return float(max(spread / variances.sum() if variances.sum() > 0 else 1, 1) * student**2)


def _with_interval(ladder: Ladder, step: int, saving: float, variance: float, burstiness: float) -> Estimate:
    """A few large frauds decide the saving, and the data may hold none, so the interval leans their way."""
    assert isinstance(ladder.costs, Costs)
    lowering = ladder.thresholds[step] < ladder.deployed.threshold
    unit = ladder.curve.counts[FN if lowering else TP].unit
    mean, square = fraud_stake(ladder.curve, ladder.costs)
    large = math.copysign(unit * square / abs(mean), 1 if lowering else -1) if mean else 0.0
    return skewed(saving, variance * burstiness, seen=large, feared=large, trust=_TRUST)

"""What decisions cost: at the deployed threshold, at any other, and the difference."""

import math

import numpy as np

from monitor.arrays import Floats
from monitor.metrics import reasons
from monitor.metrics.curve import FLAGGED, FN, FP, PASSED, TN, TP, Curve, above
from monitor.metrics.figures import Estimate
from monitor.metrics.intervals import Count, clipped, share, skewed
from monitor.metrics.ranking import need_frauds
from monitor.metrics.reasons import Undefined
from monitor.metrics.rules import Costs

# These are set by the coverage that benchmarks/intervals.py measures.
_TRUST = 0.45
_BORROWED_ROWS = 3
_LARGE_ROWS = 0.2


def need_amounts(curve: Curve, outcome: int) -> None:
    if curve.tally.unlike_currencies:
        raise Undefined(reasons.UNLIKE_CURRENCIES)
    if curve.lacks_amounts(outcome):
        raise Undefined(reasons.NO_AMOUNTS)


def usable_costs(curve: Curve, costs: Costs | None) -> Costs:
    """The costs, if this curve can be priced by them."""
    if costs is None:
        raise Undefined(reasons.NO_COSTS)
    for outcome, price in enumerate(costs):
        if price.amount_rate:
            need_amounts(curve, outcome)
    return costs


def deployed_cost(curve: Curve, costs: Costs) -> float:
    amounts: list[float] = curve.total_amounts.amount.tolist()
    return sum(
        fixed * count.weight + rate * amount
        for (fixed, rate), count, amount in zip(costs, curve.counts, amounts, strict=True)
    )


def cost(curve: Curve, costs: Costs) -> Estimate:
    """The total, with an interval for what as many transactions cost on average."""
    total = deployed_cost(curve, costs)
    mean = total / (curve.frauds + curve.legits)

    def cumulants(cautious: bool) -> tuple[float, float]:
        second = third = 0.0
        for outcome, ((fixed, rate), count) in enumerate(zip(costs, curve.counts, strict=True)):
            base = fixed - mean
            one, two, three = _amount_moments(curve, outcome, cautious) if rate else (0.0, 0.0, 0.0)
            rows = count.weight2 + cautious * count.unit * count.unit / 2
            second += rows * (base * base + rate * (2 * base * one + rate * two))
            cube = base * base * base + rate * (3 * base * (base * one + rate * two) + rate * rate * three)
            third += rows * count.step * cube
        return max(second, 0.0), third / second if second > 0 else 0.0

    estimate = skewed(total, *cumulants(cautious=False), feared=cumulants(cautious=True)[1], trust=_TRUST)
    return clipped(estimate, 0.0 if min(map(min, costs)) >= 0 else -math.inf, math.inf)


def _amount_moments(curve: Curve, outcome: int, cautious: bool) -> tuple[float, float, float]:
    """An outcome's mean amount, square and cube; the cube as if amounts were log-normal.

    A few rows say little of how large an amount can be, so caution mixes in some typical rows of their
    class, or of all rows if the class has none.
    """
    weight2 = [count.weight2 for count in curve.counts]
    _, firsts, seconds = (sums.tolist() for sums in curve.total_amounts)
    rows, first, second = weight2[outcome], firsts[outcome], seconds[outcome]
    if cautious:
        kin = slice(outcome % 2, None, 2) if sum(firsts[outcome % 2 :: 2]) > 0 else slice(None)
        added = _BORROWED_ROWS * curve.counts[outcome].unit ** 2
        if (kin_rows := sum(weight2[kin])) > 0:
            first += added * sum(firsts[kin]) / kin_rows
            second += added * sum(seconds[kin]) / kin_rows
            rows += added
    if first <= 0 or rows <= 0:
        return 0.0, 0.0, 0.0
    typical = second / first
    return first / rows, second / rows, typical * typical * typical


def amount_recall(curve: Curve) -> Estimate:
    need_frauds(curve)
    need_amounts(curve, TP)
    amount, _, squares = (sums.tolist() for sums in curve.total_amounts)
    if amount[TP] + amount[FN] <= 0 or squares[TP] + squares[FN] <= 0:
        raise Undefined(reasons.NO_AMOUNTS)

    def money(outcome: int) -> Count:
        one, _, three = _amount_moments(curve, outcome, cautious=True)
        large = curve.counts[outcome].unit * math.sqrt(three / one)
        # The variance of skewed amounts is itself mostly underestimated, so it gains part of a large one.
        return Count(amount[outcome], squares[outcome] + _LARGE_ROWS * large * large, large)

    return share(money(TP), money(FN))


def costs_by_cut(curve: Curve, costs: Costs) -> Floats:
    """The total cost if every transaction had been decided by one threshold."""
    fixed, rate = _flagging_price(costs)
    extra = (fixed * curve.weight + rate * curve.amounts.amount).sum(axis=0)
    unflagged = costs._replace(true_positive=costs.false_negative, false_positive=costs.true_negative)
    return deployed_cost(curve, unflagged) + above(extra)


def cost_changes(curve: Curve, costs: Costs, start: float | None = None) -> tuple[Floats, Floats]:
    """By cut: how much more it costs than the threshold `start`, and the variance of that difference.

    With no `start`, the comparison is with each transaction's deployed flag. Only the transactions that
    are decided differently add to the variance.
    """
    fixed, rate = _flagging_price(costs)
    _, amount_w2, amount2_w2 = curve.amounts
    squares = fixed * fixed * curve.weight2 + rate * (2 * fixed * amount_w2 + rate * amount2_w2)
    totals = costs_by_cut(curve, costs)
    if start is None:
        dropped = above(squares[FLAGGED].sum(axis=0))
        variance = above(squares[PASSED].sum(axis=0)) + (dropped[-1] - dropped)
        return totals - deployed_cost(curve, costs), np.maximum(variance, 0)
    cut, passed = curve.cut(start), above(squares.sum(axis=0))
    return totals - totals[cut], np.abs(passed - passed[cut])


def cheapest_cut(totals: Floats) -> int:
    """Of equally cheap cuts, the one that flags least."""
    return int(np.argmax(totals <= totals.min() + 1e-12 * np.abs(totals).max()))


def _flagging_price(costs: Costs) -> tuple[Floats, Floats]:
    """What flagging a transaction adds to its cost, as columns with a row for each outcome."""
    prices = np.array(costs, dtype=np.float64)
    extra = prices[[TP, FP, TP, FP]] - prices[[FN, TN, FN, TN]]
    return extra[:, :1], extra[:, 1:]

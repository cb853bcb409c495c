"""What would have happened to the same transactions at each of some thresholds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.metrics.cost import cost_changes, need_amounts, usable_costs
from monitor.metrics.curve import FRAUD, TP, Curve, above, both
from monitor.metrics.figures import Reason
from monitor.metrics.reasons import Undefined
from monitor.metrics.rules import Costs, Rules
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import unknown_cells, with_stand_ins

_FEW_UNKNOWN = 0.02  # of the transactions that a move would decide differently


class Deployed(NamedTuple):
    threshold: float
    sole: bool = True  # otherwise it is the most used of several, and today's decisions are each row's own
    shadow: bool = False  # another model decided what was declined

    def applied(self, tally: Tally) -> Tally:
        """The transactions as today's threshold would flag them, whichever was in force at the time."""
        return replace(tally, flagged=tally.score >= self.threshold) if self.sole else tally


@dataclass(frozen=True)
class Effect:
    """Of one threshold against today's decisions. None is what the data cannot tell."""

    flags: float
    frauds_caught: float | None = None
    false_alarms: float | None = None
    fraud_money: float | None = None
    cost: float | None = None


class Ladder:
    """Each array has an entry for each threshold. They are exact where the tally's cells break at those."""

    def __init__(self, tally: Tally, rules: Rules, deployed: Deployed, thresholds: tuple[float, ...]) -> None:
        self.tally = tally = with_stand_ins(tally)
        self.curve = Curve(tally, rules.silence_is_legit)
        self.rules, self.deployed, self.thresholds = rules, deployed, thresholds
        self.today = deployed.applied(tally).flagged  # by cell
        self._cuts = np.array([self.curve.cut(threshold) for threshold in thresholds])
        self._start = deployed.threshold if deployed.sole else None

        self.frauds = tally.weight * tally.fraud  # these three are by cell
        self.legits = tally.weight * (self.curve.known & ~tally.fraud)
        self.unknown = tally.weight * unknown_cells(tally)

    def over(self, column: Floats) -> Floats:
        """A column of the tally, summed over the cells that each threshold flags."""
        levels = np.bincount(self.curve.level, column, len(self.curve.scores)).astype(np.float64)
        sums: Floats = above(levels)[self._cuts]
        return sums

    def change(self, column: Floats) -> Floats:
        return self.over(column) - float(column @ self.today)

    @cached_property
    def knowable(self) -> Flags:
        """Whether the outcomes are known of the transactions that the threshold would decide differently.

        A payment declined by some other rule stays declined at any threshold, so it does not count.
        """

        def switched(column: Floats) -> Floats:
            return self.over(column * ~self.today) - self.change(column * self.today)

        unknown = self.unknown * (self.tally.flagged | self.deployed.shadow)
        return switched(unknown) <= _FEW_UNKNOWN * switched(self.tally.rows) + 1e-6

    @cached_property
    def costs(self) -> Costs | Reason:
        try:
            return usable_costs(self.curve, self.rules.costs)
        except Undefined as undefined:
            return undefined.reason

    @cached_property
    def cost_changes(self) -> tuple[Floats, Floats]:
        """How much more each threshold costs than today's, and the variance of that. Needs costs."""
        assert self.rules.costs is not None
        changes, variances = cost_changes(self.curve, self.rules.costs, self._start)
        return changes[self._cuts], variances[self._cuts]

    @cached_property
    def money_changes(self) -> Floats | None:
        """In the fraud amount that is flagged."""
        try:
            need_amounts(self.curve, TP)
        except Undefined:
            return None
        amounts = self.curve.amounts.amount
        flagged = above(both(amounts[FRAUD]))
        today = amounts[TP].sum() if self._start is None else flagged[self.curve.cut(self._start)]
        changes: Floats = flagged[self._cuts] - today
        return changes if flagged[-1] > 0 else None

    def effects(self, scale: float = 1.0) -> list[Effect]:
        """`scale` turns totals into weekly figures."""
        columns = (
            self.change(self.frauds),
            self.change(self.legits),
            self.money_changes,
            self.cost_changes[0] if isinstance(self.costs, Costs) else None,
        )
        flags = self.change(self.tally.rows)
        return [
            Effect(
                float(flags[step] * scale),
                *(
                    float(column[step] * scale) if column is not None and self.knowable[step] else None
                    for column in columns
                ),
            )
            for step in range(len(self.thresholds))
        ]

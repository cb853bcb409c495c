"""From a score to the chance of fraud, as learned on mature transactions: the label-free view."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from monitor.arrays import Floats
from monitor.metrics.curve import Curve, ratio
from monitor.metrics.figures import Reason
from monitor.metrics.reasons import OUTCOMES_UNKNOWN
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import unknown_cells, with_stand_ins
from monitor.windows.estimates.delay import LEAST_FRAUDS
from monitor.windows.estimates.estimated import MONEY, Estimated, blind_to, joined, scaled

_FEW_UNKNOWN = 0.01  # of the frauds
_FEW_BEYOND = 0.0005  # of the transactions
_PRIOR_FRAUDS = 2  # draw a small segment towards the whole
_ROUNDS = 12
_NEVER_SEEN = Reason(
    OUTCOMES_UNKNOWN, "no mature transaction that scored this high has a known outcome to learn from"
)


class _Side(NamedTuple):
    """What makes the frauds on one side of the threshold add up, in number and in money."""

    odds: float = 1.0
    money: float = 1.0  # the odds of a unit of amount, over those of a transaction
    large: float = 0.0  # the mean square of a fraud's amount, over its mean
    frauds: float = 0.0  # the effective number that it was learned from


@dataclass(frozen=True)
class Calibration:
    scores: Floats  # ascending
    chances: Floats
    knows_blocked: bool  # else their silence taught nothing, and they stay unknown
    highest: float  # of the scores with a known outcome
    sides: tuple[_Side, _Side] = (_Side(), _Side())  # unflagged, flagged

    @classmethod
    def learn(cls, tally: Tally, silence_is_legit: bool) -> Self | None:
        """None while there are too few of either class."""
        tally = with_stand_ins(tally)
        unknown = tally.weight[unknown_cells(tally)].sum()
        knows_blocked = bool(unknown <= _FEW_UNKNOWN * tally.weight[tally.fraud].sum())
        if not knows_blocked:
            tally = tally.where(~tally.blocked)
        curve = Curve(tally, silence_is_legit)
        if min(tally.rows[curve.known & side].sum() for side in (tally.fraud, ~tally.fraud)) < LEAST_FRAUDS:
            return None
        weight = curve.fraud + curve.legit
        if not curve.frauds or not curve.legits:
            return None
        fraud, weight, scores = (each[weight > 0] for each in (curve.fraud, weight, curve.scores))
        # A model may be inverted, and its scores still tell.
        rising, falling = (_monotone(fraud[::way], weight[::way], scores[::way]) for way in (-1, 1))
        _, centres, chances = max(rising, falling, key=lambda fit: fit[0])
        order = np.argsort(centres)
        return cls(centres[order], chances[order], knows_blocked, float(scores[0])).fitted(
            tally, silence_is_legit
        )

    def fitted(self, tally: Tally, silence_is_legit: bool) -> Self:
        """The same shape, at the level of fraud in these mature rows, such as those of one segment."""
        tally = with_stand_ins(tally)
        known = Curve(tally, silence_is_legit).known & (self.knows_blocked | ~tally.blocked)
        sides = []
        for flagged, prior in enumerate(self.sides):
            rows = tally.where(known & (tally.flagged == flagged))
            chance = np.interp(rows.score, self.scores, self.chances)
            frauds, squares = float(rows.weight[rows.fraud].sum()), float(rows.weight2[rows.fraud].sum())
            odds = _odds(chance, rows.weight, frauds, prior.odds, _PRIOR_FRAUDS)
            chance, amount = _tilted(chance, odds), float(rows.amount[rows.fraud].sum())
            typical = amount / frauds if amount else float(rows.amount.sum() / max(rows.weight.sum(), 1))
            money = _odds(chance, rows.amount, amount, prior.money, _PRIOR_FRAUDS * typical)
            first, second = (float(sums[rows.fraud].sum()) for sums in (rows.amount_w2, rows.amount2_w2))
            large = second / first if first else prior.large
            sides.append(_Side(odds, money, large, frauds * frauds / squares if squares else 0.0))
        return replace(self, sides=(sides[0], sides[1]))

    def label_free(self, tally: Tally, wobble: float) -> Estimated:
        """Each row counts as its chance of fraud, whatever its label. No row then needs a stand-in.

        `wobble` is the relative variance of the level of fraud from one such window to the next.
        """
        weight, rows = tally.weight, tally.rows
        plain = scaled(replace(tally, weight=rows, weight2=rows), ratio(rows, weight), ("priced", "amount"))
        plain = scaled(plain, ratio(rows, tally.weight2), ("amount_w2", "amount2_w2"))
        unknown = tally.blocked & (not self.knows_blocked)
        odds, money, large, learned = np.array(self.sides)[tally.flagged.astype(np.intp)].T
        chance = _tilted(np.interp(tally.score, self.scores, self.chances), odds) * ~unknown
        of_amount = _tilted(chance, money)

        def part(share: Floats, of_amount: Floats, fraud: bool) -> Tally:
            cells = scaled(scaled(plain, share), ratio(of_amount, share), MONEY)
            return replace(cells, fraud=~unknown & fraud, legit=~unknown & (not fraud))

        frauds = part(chance, of_amount, True)
        # Amounts vary as those of frauds did, and not as those of the honest payments that score alike.
        frauds = replace(frauds, amount2_w2=np.where(large > 0, large * frauds.amount_w2, frauds.amount2_w2))
        side = tally.flagged.astype(np.intp)
        expected, among, amount, amount2 = (
            np.bincount(side, each, 2).astype(np.float64)[side]
            for each in (frauds.weight, rows, frauds.amount, frauds.amount2_w2)
        )
        # Both doubts are common to all frauds on a side, and so grow with their number. Where most rows are
        # fraud, more fraud shows as more rows, and is not missed.
        of_learning = expected / (learned + 1)
        of_level = expected * wobble * np.square(1 - ratio(expected, among))
        doubt = of_learning + of_level
        # The level moves all amounts alike.
        evenness = np.minimum(ratio(amount * amount, expected * amount2), 1)
        doubted = scaled(frauds, 1 + doubt, ("weight2", "amount_w2"))
        doubted = scaled(doubted, 1 + of_learning + of_level * evenness, ("amount2_w2",))
        estimate = joined(doubted, part(1 - chance, 1 - of_amount, False))
        withheld: dict[str, Reason] = {}
        # Then the top scores were never seen, as they may be after the threshold rises.
        if not self.knows_blocked:
            for flagged in (False, True):
                side = (tally.flagged == flagged) & ~unknown
                if rows[side & (tally.score > self.highest)].sum() > _FEW_BEYOND * rows[side].sum():
                    withheld |= blind_to(flagged, _NEVER_SEEN)
        caught_variance = float((frauds.weight * (1 - chance) * doubt)[tally.flagged].sum())
        return Estimated(estimate, withheld, caught_variance, 1 + float(doubt[~tally.flagged].max(initial=0)))


def _monotone(fraud: Floats, weight: Floats, scores: Floats) -> tuple[float, Floats, Floats]:
    """Pools neighbours until the rate only rises. Gives the fit, and each pool's score and rate."""
    sums = np.stack([fraud, weight, weight * scores])
    while True:
        rates = sums[0] / sums[1]
        starts = np.flatnonzero(np.diff(rates, prepend=-1) > 0)
        if len(starts) == len(rates):
            return float(sums[0] @ rates), sums[2] / sums[1], rates
        sums = np.add.reduceat(sums, starts, axis=1)


def _tilted(chance: Floats, odds: Floats | float) -> Floats:
    return chance * odds / (1 - chance + chance * odds)


def _odds(chance: Floats, weight: Floats, wanted: float, prior: float, prior_size: float) -> float:
    """The factor on the odds at which the expected sum is the `wanted` one, drawn a little to the `prior`."""
    if prior_size <= 0:
        return prior
    odds = prior
    for _ in range(_ROUNDS):
        tilted, drawn = _tilted(chance, odds), 2 * prior_size * odds / (odds + prior)
        slope = weight @ (tilted * (1 - tilted)) + drawn * prior / (odds + prior)
        odds *= float(np.exp(np.clip((wanted + prior_size - weight @ tilted - drawn) / slope, -1, 1)))
    return odds

"""What each cohort's outcomes will be at maturity, and how noisy that estimate is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from monitor.alerts.decay.cohorts import AMOUNT, AMOUNT2, MISRANKED, MISRANKED2, PRICED, WEIGHT, WEIGHT2, Days
from monitor.alerts.decay.pace import BORROWED, Pace
from monitor.arrays import Flags, Floats
from monitor.metrics.curve import FN, FP, FRAUD, LEGIT, TN, TP, ratio

OUTCOMES = slice(4)
_LEGIT_CLUMP = 1.5
_TRUSTED = 0.2  # a share reported


@dataclass(frozen=True)
class Outlook:
    """Arrays are by outcome, scope and day."""

    known: Floats  # by SUMS first
    traffic: Floats  # by scope and day
    reported: Floats  # the share that is known by now
    clump: Floats  # by outcome
    curve_noise: Floats  # by outcome and scope: the relative variance of all that the delay was learned from
    silence_is_legit: bool

    @classmethod
    def of(cls, days: Days, paces: Mapping[int, Pace]) -> Self:
        known = days.sums[:, OUTCOMES]
        reported, curve_noise = np.ones(known.shape[1:]), np.zeros(known.shape[1:3])
        clump = _LEGIT_CLUMP * ratio(*known[[WEIGHT2, WEIGHT], :, 0].sum(axis=-1)).clip(1)
        for outcome, pace in paces.items():
            reported[outcome], clump[outcome] = pace.reported(days), pace.clump
            taught = pace.learned_from.clip(0) + BORROWED * pace.unit
            curve_noise[outcome] = pace.clump / np.maximum(np.minimum(taught, pace.learned_from[0]), 1)
        return cls(known, days.traffic, reported, clump, curve_noise, FP not in paces)

    def without_sprees(self, days: Days, pace: Pace, chosen: Flags) -> Self:
        """With the missed frauds that came in one lump cut down, so that one card cannot raise an alert."""
        weight, amount = pace.excess(days, FN, chosen, self.reported[FN])
        known = self.known.copy()
        missed = known[:, FN]
        kept, kept_amount = (
            1 - ratio(*pair).clip(0, 1) for pair in ((weight, missed[WEIGHT]), (amount, missed[AMOUNT]))
        )
        missed[[WEIGHT, PRICED, MISRANKED, MISRANKED2]] *= kept
        missed[AMOUNT] *= np.minimum(kept, kept_amount)
        missed[AMOUNT2] *= np.minimum(kept, kept_amount) ** 2
        return replace(self, known=known)

    def of_scopes(self, scopes: np.ndarray) -> Self:
        return replace(
            self,
            known=self.known[:, :, scopes],
            traffic=self.traffic[scopes],
            reported=self.reported[:, scopes],
            curve_noise=self.curve_noise[:, scopes],
        )

    @cached_property
    def sums(self) -> Floats:
        """As `known`, at maturity."""
        sums: Floats = self.known * ratio(np.ones_like(self.reported), self.reported)
        if self.silence_is_legit:
            # One early label, scaled up, could outnumber all of its day's legitimate rows.
            trust = np.minimum(self.reported[FRAUD] / _TRUSTED, 1)
            sums[:MISRANKED, LEGIT] -= (sums - self.known)[:MISRANKED, FRAUD] * trust
        return sums

    @cached_property
    def noise(self) -> Floats:
        """The variance of each estimated count, over its mean."""
        noise = ratio(self.clump[:, None, None] * np.ones_like(self.reported), self.reported)
        if self.silence_is_legit:  # a false alarm may yet turn out to be a fraud
            frauds_each = ratio(self.known[WEIGHT, TP].sum(axis=-1), self.known[WEIGHT, FP].sum(axis=-1))
            noise[FP] += frauds_each[:, None] * noise[TP] * (1 - self.reported[TP])
        return noise

    def ripeness(self, outcomes: tuple[int, ...]) -> Floats:
        """By scope and day: how much is known of the slowest of these. It is a cohort's weight in a test."""
        settled_by = {FP: TP, TN: TN} if self.silence_is_legit else {}
        return np.asarray(self.reported[[settled_by.get(kind, kind) for kind in outcomes]].min(axis=0))

    def mean(self, measure: int, chosen: Flags) -> Floats:
        """By outcome and scope: the mean amount, or its mean square. A scope without any borrows."""
        total, priced = self.known[[measure, PRICED]] @ chosen
        return np.where(priced > 0.5, ratio(total, priced), ratio(total, priced)[:, :1])

    def fraud_share(self, chosen: Flags) -> Floats:
        """By scope and day, with the frauds still to come at the usual rate."""
        known, exposed = self.known[WEIGHT, FRAUD], self.traffic * self.reported[FRAUD]
        pending = ratio(known @ chosen, exposed @ chosen)[..., None] * (self.traffic - exposed)
        return ratio((known + pending).sum(axis=0), self.traffic).clip(0, 0.9)

"""The population truth: what the figures of a stretch of a stream would be with no sampling error."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.config.figures import Costs
from monitor.simulator import world
from monitor.simulator.scenarios import COSTS
from monitor.simulator.stream import Stream
from monitor.times import DAY

_STEP = 0.004
_LATENT = np.arange(-3000, 4001) * _STEP
_BELL = -np.diff(world.normal_tail((np.arange(-1500, 1502) - 0.5) * _STEP))  # the mass in each step
_MEAN_AMOUNT = world.MEDIAN_AMOUNT * np.exp(world.AMOUNT_SIGMA**2 / 2)


@dataclass(frozen=True)
class Population:
    """Expected numbers and amounts, at each step of the latent value."""

    frauds: Floats
    legit: Floats
    fraud_amount: Floats
    legit_amount: Floats
    days: float

    @property
    def transactions(self) -> float:
        return float(self.frauds.sum() + self.legit.sum())

    @property
    def fraud_rate(self) -> float:
        return float(self.frauds.sum()) / self.transactions

    @property
    def auc(self) -> float:
        outscored = np.cumsum(self.legit) - self.legit / 2
        return float(self.frauds @ outscored / self.frauds.sum() / self.legit.sum())

    def tpr(self, threshold: float) -> float:
        return float(_flagged(self.frauds, threshold) / self.frauds.sum())

    def fpr(self, threshold: float) -> float:
        return float(_flagged(self.legit, threshold) / self.legit.sum())

    def flag_rate(self, threshold: float) -> float:
        return _flagged(self.frauds + self.legit, threshold) / self.transactions

    def precision(self, threshold: float) -> float:
        return _flagged(self.frauds, threshold) / _flagged(self.frauds + self.legit, threshold)

    def amount_recall(self, threshold: float) -> float:
        return float(_flagged(self.fraud_amount, threshold) / self.fraud_amount.sum())

    def cost(self, threshold: float, costs: Costs = COSTS) -> float:
        """Over the whole stretch."""
        allowed, added_by_flag = self._costs(costs)
        return allowed + _flagged(added_by_flag, threshold)

    def weekly_cost(self, threshold: float, costs: Costs = COSTS) -> float:
        return self.cost(threshold, costs) * 7 / self.days

    def optimal_threshold(self, costs: Costs = COSTS) -> float:
        best = np.argmin(_from_top(self._costs(costs)[1]))
        return float(world.score_of(_LATENT - _STEP / 2)[best])

    def _costs(self, costs: Costs) -> tuple[float, Floats]:
        """The cost of flagging nothing, and what flagging each step adds to it."""
        allowed, flagged = (
            fraud.fixed * self.frauds
            + fraud.amount_rate * self.fraud_amount
            + legit.fixed * self.legit
            + legit.amount_rate * self.legit_amount
            for fraud, legit in (
                (costs.false_negative, costs.true_negative),
                (costs.true_positive, costs.false_positive),
            )
        )
        return float(allowed.sum()), flagged - allowed


def population(
    stream: Stream,
    start: int | None = None,
    end: int | None = None,
    *,
    known_by: int | None = None,
    segment: Mapping[str, str] | None = None,
    shadow: bool = False,
) -> Population:
    """Of the transactions from `start` to `end`, given each day's volume of fraud.

    It counts all frauds. With `known_by`, an age such as `stream.maturity`, those reported later than that
    count as legitimate, as they do for a monitor. Blocking and lost labels hide nothing here, and disputes
    and the weekend's wait are left out. `known_by` is for the deployed model only.
    """
    if shadow and known_by is not None:
        raise ValueError("known_by is for the deployed model only")
    start = stream.start if start is None else max(start, stream.start)
    end = stream.at(stream.days) if end is None else min(end, stream.at(stream.days))
    cells = np.ones(len(world.CELL_COUNTRY), bool)
    for name, value in (segment or {}).items():
        values, of_cell = {
            "country": (world.COUNTRIES, world.CELL_COUNTRY),
            "channel": (world.CHANNELS, world.CELL_CHANNEL),
        }[name]
        cells &= of_cell == values.index(value)

    # By threshold and chargeback delay: frauds, legitimate rows and their amounts, at each latent mean.
    regimes: dict[tuple[float, float], Floats] = {}
    for day in range((start - stream.start) // DAY, -((stream.start - end) // DAY)):
        today = world.conditions(stream, day)
        inside = (np.minimum(today.times + world.SLOT, end) - np.maximum(today.times, start)) / world.SLOT
        expected = today.expected * inside.clip(0)[:, None, None] * cells[:, None]
        mean = today.shadow_mean if shadow else today.mean
        for slots in filter(np.any, (today.changed, ~today.changed)):
            regime = (today.threshold[slots][0], today.chargeback_delay[slots][0])
            regimes[regime] = regimes.get(regime, 0) + _by_mean(mean[slots], expected[slots])

    total = np.zeros((4, len(_LATENT)))
    for (threshold, chargeback_delay), by_mean in regimes.items():
        masses = np.array([np.convolve(mass, _BELL, mode="same") for mass in by_mean])
        if known_by is not None:
            late = world.normal_tail(np.log(known_by / chargeback_delay) / world.MISSED_SIGMA)
            if stream.blocking is None:
                late_caught = world.normal_tail(np.log(known_by / stream.caught_delay) / world.CAUGHT_SIGMA)
                late = np.where(world.latent_of(threshold) <= _LATENT, late_caught, late)
            masses[1::2] += masses[::2] * late
            masses[::2] *= 1 - late
        total += masses
    frauds, legit, fraud_amount, legit_amount = total
    return Population(frauds, legit, fraud_amount, legit_amount, days=(end - start) / DAY)


def _by_mean(mean: Floats, expected: Floats) -> Floats:
    step = np.rint((mean - _LATENT[0]) / _STEP).astype(np.int64).ravel()
    return np.array(
        [
            np.bincount(step, (expected * worth * of_class).ravel(), len(_LATENT))
            for worth in (1, _MEAN_AMOUNT)
            for of_class in (world.IS_FRAUD, ~world.IS_FRAUD)
        ]
    )


def _from_top(mass: Floats) -> Floats:
    return np.cumsum(mass[::-1])[::-1]


def _flagged(mass: Floats, threshold: float) -> float:
    return float(np.interp(world.latent_of(threshold), _LATENT - _STEP / 2, _from_top(mass)))

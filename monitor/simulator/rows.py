"""Transactions with their truth, drawn a day at a time. A day depends only on the stream and its number."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Floats, Integers
from monitor.simulator import world
from monitor.simulator.stream import Stream
from monitor.simulator.world import SLOT, Conditions
from monitor.times import DAY, DUSK, MINUTE

_IDS_A_DAY = 10**9
_SPREE_CHANCE, _SPREE_SIZES = 0.002, (10, 31)  # a card that is tested or drained at speed
_CARD_PAUSE = 4 * MINUTE  # the mean time between frauds on one card; a tenth of it in a spree
_CARD_LIKENESS = 0.6  # the correlation of latent values, and of log amounts, on one card
_MODEL_LIKENESS = 0.85  # that of the two models' latent values
_REVERSAL_DELAY = 5 * DAY


@dataclass(frozen=True)
class Rows:
    """Every transaction made, in time order, whether or not its events are delivered."""

    transaction_id: Integers
    time: Integers
    card: Integers  # shared by the frauds on one card; -1 if legitimate
    cell: Integers  # see `country` and `channel`
    amount: Floats
    score: Floats  # of the deployed model
    shadow_score: Floats  # NaN without a shadow model
    threshold: Floats
    changed: Flags
    blocked: Flags  # in truth, declared or not
    fraud: Flags  # in truth, reported or not
    reported_at: Integers  # when it is labelled fraud, if the feed works; DUSK for never
    reversed_at: Integers  # when that label is undone; DUSK for never

    def __len__(self) -> int:
        return len(self.time)

    @property
    def flagged(self) -> Flags:
        return self.score >= self.threshold

    @property
    def country(self) -> NDArray[np.str_]:
        return np.array(world.COUNTRIES)[world.CELL_COUNTRY[self.cell]]

    def known_fraud(self, at: int | Integers) -> Flags:
        """Labelled fraud at that instant; `rows.time + stream.maturity` gives the truth at maturity."""
        return (self.reported_at <= at) & (self.reversed_at > at)

    def between(self, after: int, through: int) -> Self:
        return self.where((self.time > after) & (self.time <= through))

    def where(self, chosen: Flags | Integers) -> Self:
        return type(self)(**{name: column[chosen] for name, column in vars(self).items()})

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        days = list(parts)
        return cls(*(np.concatenate([getattr(day, column.name) for day in days]) for column in fields(cls)))


def all_rows(stream: Stream) -> Rows:
    """The whole stream at once, at about 80 bytes a row."""
    return Rows.joined(day_rows(stream, day) for day in range(stream.days))


def day_rows(stream: Stream, day: int) -> Rows:
    random = np.random.default_rng([stream.seed, day, 1])
    today = world.conditions(stream, day)
    _, cells, kinds = today.expected.shape

    # An origin is a legitimate payment or a defrauded card.
    origins = random.poisson(today.expected / np.where(world.IS_FRAUD, stream.frauds_per_card, 1))
    legit_place = np.repeat(np.arange(origins.size), (origins * ~world.IS_FRAUD).ravel())
    card_place = np.repeat(np.arange(origins.size), (origins * world.IS_FRAUD).ravel())
    legit_time = legit_place // (cells * kinds) * SLOT + random.integers(SLOT, size=len(legit_place))
    card, fraud_time = _bursts(random, card_place // (cells * kinds), stream.frauds_per_card)

    since_midnight = np.concatenate([legit_time, fraud_time]) // 1000 * 1000
    order = np.argsort(since_midnight, kind="stable")
    since_midnight = since_midnight[order]
    slot = since_midnight // SLOT
    cell, kind = np.divmod(np.concatenate([legit_place, card_place[card]])[order] % (cells * kinds), kinds)
    card = np.concatenate([np.full(len(legit_place), -1), card])[order]
    fraud = card >= 0

    def noise() -> Floats:
        own = random.standard_normal(len(card))
        shared = random.standard_normal(len(card_place))[card[fraud]]
        own[fraud] = np.sqrt(_CARD_LIKENESS) * shared + np.sqrt(1 - _CARD_LIKENESS) * own[fraud]
        return own

    luck = noise()
    score = world.score_of(today.mean[slot, cell, kind] + luck)
    amount = np.round(world.MEDIAN_AMOUNT[kind] * np.exp(world.AMOUNT_SIGMA * noise()), 2)
    threshold = today.threshold[slot]
    time = stream.at(day) + since_midnight
    flagged = score >= threshold
    blocked = flagged & (stream.blocking is not None)
    reported_at, reversed_at = _reports(random, stream, today, time, card, flagged)

    # Drawn last, so that a stream has the same payments with and without these.
    blocked[blocked] = random.random(blocked.sum()) >= (stream.propensity or 0)
    reported_at[blocked] = reversed_at[blocked] = DUSK
    shadow_score = np.full(len(card), np.nan)
    if stream.shadow_skill is not None:
        shadow_luck = _MODEL_LIKENESS * luck + np.sqrt(1 - _MODEL_LIKENESS**2) * noise()
        shadow_score = world.score_of(today.shadow_mean[slot, cell, kind] + shadow_luck)

    first_id = stream.at(day) // DAY * _IDS_A_DAY
    return Rows(
        transaction_id=first_id + np.arange(len(card)),
        time=time,
        card=np.where(fraud, first_id + card, -1),
        cell=cell,
        amount=amount,
        score=score,
        shadow_score=shadow_score,
        threshold=threshold,
        changed=today.changed[slot],
        blocked=blocked,
        fraud=fraud,
        reported_at=reported_at,
        reversed_at=reversed_at,
    )


def _bursts(random: np.random.Generator, slots: Integers, mean_size: float) -> tuple[Integers, Integers]:
    """Each fraud's card and time of day, for cards first used in these slots."""
    spree_size = (sum(_SPREE_SIZES) - 1) / 2
    chance = _SPREE_CHANCE * min(mean_size - 1, 1)
    spree = random.random(len(slots)) < chance
    sizes = random.geometric((1 - chance) / (mean_size - chance * spree_size), len(slots))
    sizes[spree] = random.integers(*_SPREE_SIZES, size=spree.sum())
    card = np.repeat(np.arange(len(slots)), sizes)
    pauses = random.exponential(np.where(spree, _CARD_PAUSE / 10, _CARD_PAUSE)[card])
    elapsed = np.cumsum(pauses).astype(np.int64)
    last = np.cumsum(sizes) - 1
    elapsed -= elapsed[last - sizes + 1][card]
    # A burst that would run past midnight starts earlier, which keeps the days independent.
    began = np.minimum(slots * SLOT + random.integers(SLOT, size=len(slots)), DAY - 1 - elapsed[last])
    return card, np.maximum(began[card] + elapsed, 0)


def _reports(
    random: np.random.Generator,
    stream: Stream,
    today: Conditions,
    time: Integers,
    card: Integers,
    flagged: Flags,
) -> tuple[Integers, Integers]:
    """When each row is labelled fraud, and when that is reversed. A card's frauds are reported together."""
    frauds, legit = np.flatnonzero(card >= 0), np.flatnonzero(card < 0)
    disputes = min(random.poisson(stream.reversals * len(frauds)), len(legit))
    disputed = random.choice(legit, disputes, replace=False)
    rows = np.concatenate([frauds, disputed])
    card_luck = random.standard_normal(card.max(initial=0) + 1)
    luck = np.concatenate([card_luck[card[frauds]], random.standard_normal(disputes)])

    # Where flags decline payments nobody reviews them, so one that is let through waits for its chargeback.
    confirmed = flagged[rows] & (card[rows] >= 0) & (stream.blocking is None)
    chargeback = today.chargeback_delay[time[rows] % DAY // SLOT] * np.exp(world.MISSED_SIGMA * luck)
    delay = np.where(confirmed, stream.caught_delay * np.exp(world.CAUGHT_SIGMA * luck), chargeback)
    due = time[rows] + _whole_milliseconds(delay)
    if stream.weekday_chargebacks:
        day = world.weekday(due)
        due += np.where(~confirmed & (day >= 5), (7 - day) * DAY, 0)

    reported_at, reversed_at = np.full(len(time), DUSK), np.full(len(time), DUSK)
    reported_at[rows] = due
    inquiry = _REVERSAL_DELAY * np.exp(0.5 * random.standard_normal(disputes))
    reversed_at[disputed] = reported_at[disputed] + _whole_milliseconds(inquiry)
    return reported_at, reversed_at


def _whole_milliseconds(spans: Floats) -> Integers:
    return np.asarray(np.ceil(spans / 1000), dtype=np.int64) * 1000

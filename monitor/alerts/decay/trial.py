"""One gauge over the last 1, 2, 3, 4, 6, ... days, held to its baseline, for every scope at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from monitor.alerts.decay.cohorts import WEIGHT
from monitor.alerts.decay.gauges import Gauge, Prices
from monitor.alerts.decay.outlook import Outlook
from monitor.arrays import Flags, Floats, Integers
from monitor.metrics.curve import FN, FP, TP, ratio

_RIPE = 0.2  # of some day's labels must be due; fewer cannot tell more fraud from faster reports
_REVIEW_DAYS = 7
_SPREE = 25  # rows
_TINY = 1e-12


class Norm(NamedTuple):
    """A gauge in the baseline, by scope. A further last axis, by day, follows changes of threshold."""

    top: Floats  # for each transaction
    bottom: Floats
    spread: Floats  # by outcome first: the ratio's relative variance in one transaction, if none clumped
    error: Floats  # the relative variance of the baseline's own ratio
    wobble: Floats  # that of one day's ratio, beyond chance
    rates: Floats  # of each outcome

    @classmethod
    def learned(cls, gauge: Gauge, outlook: Outlook, prices: Prices, chosen: Flags) -> Self:
        weight, traffic = outlook.ripeness(gauge.outcomes) * chosen, outlook.traffic
        exposure = np.maximum((weight * traffic).sum(axis=-1), _TINY)
        in_top, in_bottom = (np.isin(range(4), kinds)[:, None] for kinds in (gauge.top, gauge.bottom))
        tops, squares = gauge.terms(outlook, prices, chosen)
        counts, top, square = ((weight * each).sum(axis=-1) for each in (outlook.sums[WEIGHT], tops, squares))
        # One more card of each outcome, so that a small segment's lucky zero is not taken for its rate.
        counts = counts.clip(0)
        top, square = (
            (each + outlook.clump[:, None] * ratio(each[:, :1], counts[:, :1].clip(_TINY)))
            * in_top
            / exposure
            for each in (top, square)
        )
        rates = (counts + outlook.clump[:, None]) / exposure
        above, below = top.sum(axis=0).clip(_TINY), (rates * in_bottom).sum(axis=0)
        spread = (square / above**2 + in_bottom * (rates / below**2 - 2 * top / (above * below))).clip(0)

        chance = (spread[..., None] * outlook.noise).sum(axis=0) * traffic * weight**2
        found = tops[list(gauge.top)].sum(axis=0) / above[:, None]
        due = outlook.sums[WEIGHT][list(gauge.bottom)].sum(axis=0) / below[:, None]
        sizes = np.maximum(((weight * traffic) ** 2).sum(axis=-1), _TINY)
        days = exposure**2 / sizes
        scatter = (((found - due) * weight) ** 2).sum(axis=-1) * days / np.maximum(days - 1, 0.5)
        # Scatter that chance could well have made is not counted as wobble.
        beyond = (scatter - chance.sum(axis=-1) * (1 + np.sqrt(2 / days.clip(1)))) / sizes
        wobble = np.maximum(beyond, max(beyond[0], gauge.wobble**2))
        return cls(above, below, spread, (chance.sum(axis=-1) + wobble * sizes) / exposure**2, wobble, rates)

    @classmethod
    def by_day(cls, norms: Sequence[Self], which: Integers) -> Self:
        if len(norms) == 1:
            return cls(*(part[..., None] for part in norms[0]))
        return cls(*(np.stack(parts, axis=-1)[..., which] for parts in zip(*norms, strict=True)))

    def of_scopes(self, scopes: Integers) -> Self:
        return type(self)(*(part[..., scopes, :] for part in self))


def lookbacks(oldest: int) -> Integers:
    """In days, each about 1.4 times the last, up to a month or half as much again as maturity."""
    longest = max(32, 1.5 * oldest)
    return np.unique(np.rint(2 ** (np.arange(round(2 * np.log2(longest)) + 1) / 2))).astype(np.intp)


@dataclass
class Trial:
    """Results are by scope and lookback. Counts are compared by their square roots, whose noise is steady."""

    gauge: Gauge
    outlook: Outlook
    norm: Norm
    prices: Prices
    usable: Flags  # by day
    spans: Floats  # by day and lookback: 1 where the day is in it
    cautious: bool = False

    def __post_init__(self) -> None:
        gauge, outlook, norm = self.gauge, self.outlook, self.norm
        ripeness = outlook.ripeness(gauge.outcomes)
        self.weight = ripeness * self.usable
        self.share = share = self.weight * outlook.traffic
        top = gauge.terms(outlook, self.prices, self.usable)[0][list(gauge.top)].sum(axis=0)
        # Caught frauds pass for false alarms while reviewers are behind, or a drained card is unreported.
        if unconfirmed_pass := self.cautious and gauge.top == (FP,) and outlook.silence_is_legit:
            unconfirmed = (norm.rates[TP] * outlook.traffic - outlook.sums[WEIGHT, TP]).clip(0)
            top[:, -_REVIEW_DAYS:] -= unconfirmed[:, -_REVIEW_DAYS:]
        bottom = outlook.sums[WEIGHT][list(gauge.bottom)].sum(axis=0)
        chance = (norm.spread * outlook.noise).sum(axis=0) * share * self.weight
        daily = [self.weight * top, self.weight * bottom, share * norm.top, share * norm.bottom, share]
        daily += [chance, share**2 * norm.wobble, share * norm.error, share * ripeness]
        sums = np.array(daily) @ self.spans
        if unconfirmed_pass:
            sums[0] -= _SPREE * (outlook.reported[TP, :, -1:] < 0.99)
        self.sums = sums[:4].clip(0)  # the top and the bottom, and what each would be at the baseline
        self.exposure = exposure = sums[4].clip(_TINY)
        self.top, self.bottom = ratio(self.sums[:2], self.sums[2:])
        self.ripe = ((self.weight >= _RIPE) & (share > 0)) @ self.spans > 0
        self._chance, self._wobble = sums[5:7] / exposure**2
        reported = (sums[8] / exposure).clip(0.01, 1)
        curve = outlook.curve_noise[list(gauge.outcomes)].max(axis=0)[:, None] * (1 - reported) / reported
        self._error = sums[7] / exposure + curve

    @cached_property
    def ratio(self) -> Floats:
        """The gauge's ratio, over the baseline's."""
        return np.asarray(self.top / self.bottom.clip(1e-6))

    def z(self, beyond: float = 1.0) -> Floats:
        """How far `ratio` is above `beyond`, in standard errors."""
        gap = 2 * (np.sqrt(self.top) - np.sqrt(beyond * self.bottom))
        return np.asarray(np.where(self.ripe, gap / np.sqrt(self.variance(beyond)), 0))

    def variance(self, beyond: float = 1.0) -> Floats:
        level = beyond * self.bottom
        wobble = self._wobble * np.sqrt(self.top * level)
        return np.asarray(self._chance + self._error * level + wobble + _TINY)

    def interval(self, scope: int, lookback: int, reach: float) -> tuple[float, float]:
        """Of `ratio`, taking the baseline as given."""
        top, bottom = self.top[scope, lookback], max(self.bottom[scope, lookback], 1e-6)
        half = reach / 2 * np.sqrt(self._chance[scope, lookback] + self._wobble[scope, lookback] * top)
        return float(max(np.sqrt(top) - half, 0) ** 2 / bottom), float((np.sqrt(top) + half) ** 2 / bottom)

    def rest(self) -> tuple[Floats, Floats, Floats]:
        """Outside each scope: the `ratio`, its z-score, and the share of the baseline's top there."""
        sums = (self.sums[:, :1] - self.sums).clip(0)
        top, bottom = ratio(sums[:2], sums[2:])
        outside = ratio(sums[2], self.sums[2, :1] * np.ones_like(top))
        z = 2 * (np.sqrt(top) - np.sqrt(bottom)) * np.sqrt(outside / self.variance()[:1])
        return top / bottom.clip(1e-6), z, outside

    def extra(self, scope: int, lookback: int) -> Floats:
        """By outcome: how many more there are in a week than the baseline would have."""
        outlook, inside = self.outlook, self.spans[:, lookback] * self.usable
        surplus = (outlook.sums[WEIGHT] - self.norm.rates * outlook.traffic)[:, scope]
        weekly = 7 * (outlook.traffic[scope] @ inside) / inside.sum()
        return np.asarray(surplus @ (self.weight[scope] * inside) / self.exposure[scope, lookback] * weekly)

    def cards(self) -> Floats:
        """About how many independent reports the missed frauds came in."""
        return np.asarray(self.weight * self.outlook.sums[WEIGHT, FN] @ self.spans / self.outlook.clump[FN])

    @property
    def awaits_chargebacks(self) -> bool:
        return FN in self.gauge.top

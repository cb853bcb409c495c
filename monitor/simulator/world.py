"""The laws of the simulated world. Rows are drawn from them, and the population truth is summed from them.

A score is a logistic function of a latent value. That value is normal with variance 1, around a mean
that depends on the kind of transaction, its segment, the time and the model.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.arrays import Flags, Floats
from monitor.metrics.normal import normal_cdf
from monitor.simulator.stream import Stream
from monitor.times import DAY, HOUR, MINUTE

SLOT = 10 * MINUTE  # conditions hold for this long
SLOTS = DAY // SLOT

HONEST, FALSE_ALARM, PLAIN_FRAUD, SUBTLE_FRAUD, NEW_FRAUD = range(5)
IS_FRAUD = np.array([False, False, True, True, True])
_KIND_MEAN = np.array([0, 4.6, 4.6, 0.88, 0.5])
_PLAIN_SHARE = 0.731
MEDIAN_AMOUNT = np.array([32.0, 32, 66, 52, 60])
AMOUNT_SIGMA = 1.1
CAUGHT_SIGMA, MISSED_SIGMA = 1.0, 0.7  # of the logarithm of a label's delay

_MIDPOINT, _STEEPNESS = 2.6, 1.6  # of the logistic function

# Each value's share of traffic, relative fraud rate and shift of scores.
_COUNTRIES = {
    "DE": (0.30, 0.8, -0.05),
    "FR": (0.24, 1.0, 0.0),
    "GB": (0.20, 1.2, 0.05),
    "IT": (0.14, 1.1, 0.0),
    "ES": (0.09, 0.9, 0.0),
    "NL": (0.03, 1.6, 0.15),
}
_CHANNELS = {"pos": (0.45, 0.4, -0.1), "web": (0.35, 1.8, 0.12), "app": (0.20, 1.0, 0.0)}
COUNTRIES, CHANNELS = tuple(_COUNTRIES), tuple(_CHANNELS)
# A cell is one country and one channel.
CELL_COUNTRY, CELL_CHANNEL = np.divmod(np.arange(len(COUNTRIES) * len(CHANNELS)), len(CHANNELS))
_country = np.array(list(_COUNTRIES.values()))[CELL_COUNTRY].T
_channel = np.array(list(_CHANNELS.values()))[CELL_CHANNEL].T
_CELL_TRAFFIC = _country[0] * _channel[0]
_CELL_FRAUD = _CELL_TRAFFIC * _country[1] * _channel[1] / (_CELL_TRAFFIC @ (_country[1] * _channel[1]))
_CELL_SHIFT = _country[2] + _channel[2]

# From Monday. Fraudsters keep steadier hours than customers, so their share peaks at night and on Sunday.
_WEEK_TRAFFIC = np.array([0.95, 0.95, 0.98, 1.02, 1.18, 1.17, 0.75])
_WEEK_FRAUD = np.array([0.95, 0.95, 0.95, 1.0, 1.05, 1.1, 1.0])
_WEEK_SHIFT = np.array([-0.02, -0.02, -0.02, -0.02, 0.0, 0.04, 0.05])

_GRID = np.linspace(-9, 9, 36_001)
_NORMAL_TAIL = np.array([normal_cdf(-z) for z in _GRID])


def normal_tail(z: ArrayLike) -> Floats:
    """The chance that a standard normal value is above `z`, within 1e-8."""
    return np.asarray(np.interp(np.asarray(z, dtype=float), _GRID, _NORMAL_TAIL))


def score_of(latent: Floats) -> Floats:
    return np.asarray(np.round(1 / (1 + np.exp(_STEEPNESS * (_MIDPOINT - latent))), 6))


def latent_of(score: ArrayLike) -> Floats:
    inside = np.clip(np.asarray(score, dtype=float), 1e-15, 1 - 1e-15)
    return np.asarray(_MIDPOINT + np.log(inside / (1 - inside)) / _STEEPNESS)


def weekday(times: NDArray[np.int64]) -> NDArray[np.int64]:
    """0 is Monday."""
    return (times // DAY + 3) % 7


@dataclass(frozen=True)
class Conditions:
    """One day. Each array's first axis is the slot; any others are the cell and the kind."""

    times: NDArray[np.int64]  # when each slot starts
    changed: Flags
    threshold: Floats
    expected: Floats  # transactions
    mean: Floats  # of the deployed model's latent value
    shadow_mean: Floats
    chargeback_delay: Floats  # median


def conditions(stream: Stream, day: int) -> Conditions:
    change = stream.change
    times = stream.at(day) + SLOT * np.arange(SLOTS)
    changed = (times >= stream.changed_at) & (times < stream.recovered_at)
    strength = changed * np.clip((times - stream.changed_at + 1) / max(change.ramp_days * DAY, 1), 0, 1)
    threshold = np.where(changed, change.threshold or stream.threshold, stream.threshold)

    honest, frauds, shift = _rhythm(stream, day, times)
    traffic = stream.per_day / SLOTS * (1 + strength * (change.traffic_factor - 1))
    honest *= traffic * (1 - stream.fraud_rate)
    frauds *= traffic * stream.fraud_rate * (1 + strength * (change.fraud_factor - 1))

    affected = np.array([change.country in (None, COUNTRIES[country]) for country in CELL_COUNTRY])
    new = np.outer(strength * change.new_pattern, affected)
    expected = np.zeros((SLOTS, len(_CELL_SHIFT), len(_KIND_MEAN)))
    expected[..., HONEST] = np.outer(honest, _CELL_TRAFFIC)
    fraud_mix = np.stack([(1 - new) * _PLAIN_SHARE, (1 - new) * (1 - _PLAIN_SHARE), new], axis=-1)
    expected[..., IS_FRAUD] = np.outer(frauds, _CELL_FRAUD)[..., None] * fraud_mix

    context = (shift[:, None] + _CELL_SHIFT)[..., None]
    skill = np.where(changed, 1 if change.released_skill is None else change.released_skill, 1)
    mean = context + skill[:, None, None] * _KIND_MEAN + (strength * change.score_shift)[:, None, None]
    if change.inverted:
        mean[changed] = 2 * _MIDPOINT - mean[changed]

    false_alarms = strength * change.false_alarms
    if change.flag_factor != 1:
        flagged = normal_tail(latent_of(threshold)[:, None, None] - mean)
        wanted = strength * (change.flag_factor - 1) * (expected * flagged).sum(axis=(1, 2))
        gain = expected[..., HONEST] * (flagged[..., FALSE_ALARM] - flagged[..., HONEST])
        false_alarms = np.clip(false_alarms + wanted / gain.sum(axis=1), 0, 1)
    expected[..., FALSE_ALARM] = expected[..., HONEST] * false_alarms[:, None]
    expected[..., HONEST] -= expected[..., FALSE_ALARM]

    return Conditions(
        times=times,
        changed=changed,
        threshold=threshold,
        expected=expected,
        mean=mean,
        shadow_mean=context + (stream.shadow_skill or 0) * _KIND_MEAN,
        chargeback_delay=stream.missed_delay * np.where(changed, change.delay_factor, 1.0),
    )


def _rhythm(stream: Stream, day: int, times: NDArray[np.int64]) -> tuple[Floats, Floats, Floats]:
    """Relative volumes of honest and of fraudulent payments, and the shift of scores, in each slot."""
    luck = np.random.default_rng([stream.seed, day, 0]).standard_normal(3)
    sigma = math.sqrt(math.log1p(stream.daily_noise**2))
    honest = np.full(SLOTS, math.exp(sigma / 4 * luck[0] - (sigma / 4) ** 2 / 2))
    frauds = np.full(SLOTS, math.exp(sigma * luck[1] - sigma**2 / 2))
    shift = np.full(SLOTS, sigma / 12 * luck[2])
    if stream.rhythm:
        angle = 2 * np.pi * (times % DAY / HOUR - 15) / 24
        honest *= (1 + 0.7 * np.cos(angle) - 0.12 * np.cos(2 * angle)) * _WEEK_TRAFFIC[weekday(times)]
        frauds *= (1 + 0.35 * np.cos(angle - 0.5)) * _WEEK_FRAUD[weekday(times)]
        shift += 0.03 - 0.1 * np.cos(angle) + _WEEK_SHIFT[weekday(times)]
    return honest, frauds, shift

"""From trials to a decision: is it worse, where, could faster chargebacks explain it, and is it over?"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.alerts.decay.cohorts import WEIGHT, Days
from monitor.alerts.decay.pace import Pace, counts
from monitor.alerts.decay.trial import Trial
from monitor.arrays import Flags, Floats
from monitor.metrics.curve import FN, TP, ratio

_APART = 3.5  # standard errors between a segment and the rest
_CONFINED = 1 / 3  # the rest has risen by less than this share of the segment's rise
_LEAST_CARDS = 16  # in a segment; a few large ones can outweigh all that a thin one usually has
_SPREAD = 4.5
_CLEARLY_OVER = 3.0
_SUDDEN_DAYS = 11
_LEAST_WOBBLE = 0.18  # of a day's volume of fraud

_FASTER = np.array([1, 1.12, 1.25, 1.4, 1.6, 1.85, 2.15, 2.5, 3, 4, 6, 10])
# These are differences in twice the log likelihood.
_NEW_SPEED = 6.0  # what it takes to believe that the speed has changed
_MARGIN = 1.0  # by which more missed fraud must fit better than any change of speed


class Worse(NamedTuple):
    scope: int
    lookback: int
    blamed: int  # the segment that stands out most, or 0


def caught_fall(trial: Trial, flags_known: Flags) -> Floats:
    """By scope and lookback: how far the frauds caught have fallen from the days before, in standard errors.

    Fraud that moves to a new pattern shows here weeks before its chargebacks come. Less fraud looks the same,
    so this only ever supports other evidence.
    """
    outlook = trial.outlook
    due = trial.norm.rates[TP] * outlook.traffic * (trial.usable & flags_known & (outlook.reported[TP] > 0.5))
    level = ratio(outlook.sums[WEIGHT, TP], due).clip(0)
    # Each day is set against the same day a week before, so that the weekly rhythm is not taken for noise.
    paired = (due[:, 7:] > 0) & (due[:, :-7] > 0)
    squares = np.diff(2 * np.sqrt([level[:, :-7], level[:, 7:]]), axis=0)[0] ** 2 / 2
    scatter = ratio((squares * paired).sum(axis=1), paired.sum(axis=1).astype(np.float64))[:, None]
    noise = due**2 * np.maximum(scatter, ratio(outlook.noise[TP], due) + _LEAST_WOBBLE**2)
    sides = [np.array([level * due, due, noise]) @ days for days in (1 - trial.spans, trial.spans)]
    before, now = (2 * np.sqrt(ratio(caught, owed)) for caught, owed, _ in sides)
    variance = sum(ratio(spread, owed**2) for _, owed, spread in sides) + 1e-12
    return np.where((sides[0][1] > 0) & (sides[1][1] > 0), (before - now) / np.sqrt(variance), 0).clip(0)


def support(trial: Trial, fall: Floats) -> Floats:
    """By lookback: what a sudden fall in the frauds caught adds to the z-score of recall."""
    return np.asarray(np.clip(fall[0] / 2 - 0.3, 0, 1.2) * (trial.spans.sum(axis=0) <= _SUDDEN_DAYS))


def candidates(trial: Trial, allowed: Flags, supported: Floats | float = 0.0) -> list[Worse]:
    """What is worse beyond chance and by enough to matter, a segment first."""
    gauge, z = trial.gauge, trial.z()
    matters = allowed & (trial.ratio >= 1 + gauge.matters)
    whole = np.where(matters[0] & (z[0] + supported >= gauge.limit), z[0] + supported, 0)
    if not (whole.any() or (matters & (z >= gauge.segment_limit)).any()):
        return []
    rest, rest_z, outside = trial.rest()
    apart = 2 * (np.sqrt(trial.ratio) - np.sqrt(rest)) * np.sqrt(trial.bottom * outside / trial.variance())
    apart[0] = 0
    confined = matters & (apart >= _APART) & (rest - 1 < _CONFINED * (trial.ratio - 1))
    confined &= (rest_z < 2) | (rest < 1 + gauge.matters)
    by_itself = z >= gauge.segment_limit
    if trial.awaits_chargebacks:
        by_itself &= trial.cards() >= _LEAST_CARDS
    confined &= by_itself | (whole > 0)
    found = []
    if confined.any():
        scope, lookback = map(int, np.unravel_index(np.argmax(z * confined), z.shape))
        found.append(Worse(scope, lookback, scope))
    if whole.any():
        lookback = int(np.argmax(whole))
        found.append(Worse(0, lookback, int(np.argmax(apart[:, lookback] * trial.ripe[:, lookback]))))
    return found


def has_spread(trial: Trial, scope: int) -> bool:
    """Whether the traffic outside a segment has now clearly worsened too."""
    rest, z, _ = trial.rest()
    return bool((trial.ripe[0] & (z[scope] >= _SPREAD) & (rest[scope] >= 1 + 2 * trial.gauge.matters)).any())


def recovered(trial: Trial, scope: int, fired_at_ratio: float, full: Flags, later: Flags) -> int | None:
    """The shortest of the `later` lookbacks that shows a recovery. `full` ones have most of their days."""
    matters = trial.gauge.matters
    back = later & trial.ripe[scope] & (trial.ratio[scope] <= 1 + matters / 2)
    clear = trial.z(max(1 + matters, np.sqrt(fired_at_ratio)))[scope] <= -_CLEARLY_OVER
    clear[-1] |= full[-1]  # thin traffic never gets more evidence than its longest lookback holds
    return int(np.argmax(back & clear)) if (back & clear).any() else None


def faster_reports_explain(trial: Trial, days: Days, pace: Pace, worse: Worse, fall: float) -> bool:
    """Whether chargebacks that come sooner fit as well as more missed fraud does.

    They differ in the ages at which the labels came, and in that only missed fraud can leave fewer frauds
    caught; `fall` says how far those have fallen.
    """
    gain, reported = _other_speeds(trial, days, pace, worse.scope, _FASTER)
    scopes = np.full(len(gain), worse.scope)
    outlook = trial.outlook.of_scopes(scopes)
    outlook.reported[FN] = reported
    norm, prices = trial.norm.of_scopes(scopes), trial.prices.of_scopes(scopes)
    z = replace(trial, outlook=outlook, norm=norm, prices=prices).z()[:, worse.lookback].clip(0)
    unexplained = float((z**2 - gain).min())
    if gain.max() > _NEW_SPEED:
        return bool(unexplained + gain.max() < trial.gauge.limit**2)
    fewer_caught = fall**2 - (fall - 2) ** 2  # the evidence for a fall of two standard errors, against none
    return unexplained + fewer_caught < _MARGIN


def reports_have_slowed(trial: Trial, days: Days, pace: Pace, scope: int) -> bool:
    return bool(_other_speeds(trial, days, pace, scope, 1 / _FASTER)[0].max() > _NEW_SPEED)


def _other_speeds(trial: Trial, days: Days, pace: Pace, scope: int, speeds: Floats) -> tuple[Floats, Floats]:
    """For each speed and each day it may have begun on: how much better it fits, and the shares known."""
    begun = np.vstack([trial.spans.T, np.ones(len(days.ages))])
    gains = []
    for each in {0, scope}:  # a change at the card network shows best in all traffic
        fit = pace.hurried(each, speeds).fit(days, counts(days, FN, each)) * trial.usable
        gains.append((fit - fit[0]) @ begun.T)
    reported = pace.hurried(scope, speeds).reported(days)
    mixed = np.where(begun > 0, reported[:, None], reported[0])
    return np.max(gains, axis=0).ravel(), mixed.reshape(-1, len(days.ages))

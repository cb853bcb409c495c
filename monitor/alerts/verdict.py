"""From trials to a decision: is it worse, where, could faster chargebacks explain it, and is it over?"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.alerts.cohorts import Days
from monitor.alerts.pace import Pace, counts
from monitor.alerts.trial import Trial
from monitor.metrics.curve import FN
from monitor.metrics.tally import Flags, Floats

_APART = 3.0  # standard errors between a segment and the rest
_CONFINED = 1 / 3  # the rest has risen by less than this share of the segment's rise
_SPREAD = 4.5
_CLEARLY_OVER = 3.0

_FASTER = np.array([1, 1.12, 1.25, 1.4, 1.6, 1.85, 2.15, 2.5, 3, 4, 6, 10])
# These are differences in twice the log likelihood.
_NEW_SPEED = 9.0  # what it takes to believe that the speed has changed
_MARGIN = 1.0  # by which more missed fraud must fit better than any change of speed
_SLOWED = 6.0


class Worse(NamedTuple):
    scope: int
    lookback: int
    blamed: int  # the segment that stands out most, or 0


def candidates(trial: Trial, allowed: Flags) -> list[Worse]:
    """What is worse beyond chance and by enough to matter, a segment first."""
    gauge, z = trial.gauge, trial.z()
    matters = allowed & (trial.ratio >= 1 + gauge.matters)
    whole = np.where(matters[0] & (z[0] >= gauge.limit), z[0], 0)
    if not (whole.any() or (matters & (z >= gauge.segment_limit)).any()):
        return []
    rest, _, outside = trial.rest()
    apart = 2 * (np.sqrt(trial.ratio) - np.sqrt(rest)) * np.sqrt(trial.bottom * outside / trial.variance())
    apart[0] = 0
    confined = matters & (apart >= _APART) & (rest - 1 < _CONFINED * (trial.ratio - 1))
    confined &= (z >= gauge.segment_limit) | (whole > 0)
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


def faster_reports_explain(trial: Trial, days: Days, pace: Pace, worse: Worse, caught_z: float) -> bool:
    """Whether chargebacks that come sooner fit as well as more missed fraud does.

    They differ in the ages at which the labels came, and in that only missed fraud can leave fewer frauds
    caught; `caught_z` says how far those have fallen.
    """
    gain, reported = _other_speeds(trial, days, pace, worse.scope, _FASTER)
    scopes = np.full(len(gain), worse.scope)
    outlook = trial.outlook.of_scopes(scopes)
    outlook.reported[FN] = reported
    norm, prices = trial.norm.of_scopes(scopes), trial.prices.of_scopes(scopes)
    z = replace(trial, outlook=outlook, norm=norm, prices=prices).z()[:, worse.lookback].clip(0)
    best = int(np.argmax(gain))
    if gain[best] > _NEW_SPEED and z[best] < trial.gauge.limit:
        return True
    return bool((z**2 - gain).min() + min(caught_z, 0) ** 2 + max(gain[best] - _NEW_SPEED, 0) < _MARGIN)


def reports_have_slowed(trial: Trial, days: Days, pace: Pace, scope: int) -> bool:
    return bool(_other_speeds(trial, days, pace, scope, 1 / _FASTER)[0].max() > _SLOWED)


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

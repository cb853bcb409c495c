"""Figures of the scores themselves: are they honest probabilities, and have they moved?"""

import numpy as np

from monitor.arrays import Floats
from monitor.metrics import reasons
from monitor.metrics.curve import Curve, ratio
from monitor.metrics.figures import Estimate
from monitor.metrics.reasons import Undefined
from monitor.metrics.tally import Tally

_CALIBRATION_BANDS = 10
# Deciles, with the top one cut finer, as that is where the decisions are.
_PSI_QUANTILES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 0.99])


def _errors(curve: Curve) -> tuple[Floats, Floats, Floats]:
    """By cell: its mean score, that less its outcome, and its share of the weight with a known outcome."""
    tally = curve.tally
    score = np.clip(ratio(tally.score_sum, tally.rows), 0, 1)
    return score, score - tally.fraud, tally.weight * curve.known / (curve.frauds + curve.legits)


def brier(curve: Curve) -> Estimate:
    _, error, weight = _errors(curve)
    return Estimate(float((weight * error * error).sum()))


def calibration_error(curve: Curve) -> Estimate:
    score, error, weight = _errors(curve)
    band = np.minimum(score * _CALIBRATION_BANDS + 1e-12, _CALIBRATION_BANDS - 1).astype(np.intp)
    return Estimate(float(np.abs(np.bincount(band, weight * error)).sum()))


def score_psi(tally: Tally, baseline: Tally) -> float:
    """The population stability index of all rows, over bands at the baseline's quantiles.

    Both tallies need rows, and the same bins: exact cells will not do against binned ones.
    """
    if not tally.rows.any():
        raise Undefined(reasons.NO_TRANSACTIONS)
    if not baseline.rows.any():
        raise Undefined(reasons.NO_BASELINE)
    edges = psi_edges(baseline.score, baseline.rows)
    now, then = (
        np.bincount(np.searchsorted(edges, side.score), side.rows, len(edges) + 1).astype(np.float64)
        for side in (tally, baseline)
    )
    return float(psi(now, then))


def psi_edges(scores: Floats, rows: Floats) -> Floats:
    """The highest score of each band but the last."""
    order = np.argsort(scores)
    below = np.cumsum(rows[order])
    edges = scores[order][np.searchsorted(below, _PSI_QUANTILES * below[-1])]
    # A score that fills several quantiles gets a band of its own, so that a move to either side shows.
    repeated = edges[1:][edges[1:] == edges[:-1]]
    return np.union1d(edges, np.nextafter(repeated, -np.inf))


def psi(now: Floats, then: Floats) -> Floats:
    """From rows by band, which is the last axis."""

    def shares(rows: Floats) -> Floats:
        return np.asarray(rows / np.maximum(rows.sum(axis=-1, keepdims=True), 1e-300))

    # Each side gains half a row a band, spread as both are together, so that an empty band stays finite.
    used = (now > 0) | (then > 0)
    prior = (shares(now) + shares(then)) / 4 * used.sum(axis=-1, keepdims=True)
    now, then = (np.where(used, shares(rows + prior), 1) for rows in (now, then))
    return np.asarray(((now - then) * np.log(now / then)).sum(axis=-1))

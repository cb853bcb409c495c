"""Every figure of fully labelled data, against scikit-learn or a count by brute force."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

from monitor.metrics.comparison import compare
from monitor.metrics.cost import cost_changes
from monitor.metrics.curve import Curve
from monitor.metrics.measure import ALL_KEYS, MAIN_KEYS, measure, measure_at
from monitor.metrics.normal import normal_cdf, normal_quantile
from monitor.metrics.points import curve_points
from monitor.metrics.ranking import delong
from monitor.metrics.rows import tally_of_rows
from monitor.metrics.rules import Rules
from tests.support.tallies import COSTS, sample

RULES = Rules(COSTS, max_fpr=0.03)
SHAPES = {
    "distinct": lambda p: p,
    "tied": lambda p: p.round(1),
    "two values": lambda p: (p > 0.3) * 0.9,
    "saturated": lambda p: p**12 / (p**12 + (1 - p) ** 12),
}


def values(figures):
    return {key: estimate.value for key, estimate in figures.metrics.items()}


def by_scikit_learn(rows, weight=None):
    y, score, flagged = rows.fraud, rows.score, rows.score >= 0.5
    weight = np.ones(len(y)) if weight is None else weight
    tn, fp, fn, tp = sk.confusion_matrix(y, flagged, sample_weight=weight).ravel()
    fpr, tpr, thresholds = sk.roc_curve(y, score, sample_weight=weight, drop_intermediate=False)
    cost = rows.row_costs(flagged) @ weight
    band = np.minimum((score * 10 + 1e-12).astype(int), 9)
    return {
        "auc": sk.roc_auc_score(y, score, sample_weight=weight),
        "partial_auc": sk.roc_auc_score(y, score, max_fpr=0.03, sample_weight=weight),
        "average_precision": sk.average_precision_score(y, score, sample_weight=weight),
        "true_positives": tp,
        "false_positives": fp,
        "false_negatives": fn,
        "true_negatives": tn,
        "tpr": tp / (tp + fn),
        "fpr": fp / (fp + tn),
        "precision": tp / (tp + fp),
        "youden_j": tp / (tp + fn) - fp / (fp + tn),
        "fraud_rate": np.average(y, weights=weight),
        "flag_rate": flagged.mean(),
        "approved_fraud_rate": y[~flagged].mean(),
        "amount_recall": (rows.amount * weight)[y & flagged].sum() / (rows.amount * weight)[y].sum(),
        "tpr_at_fpr": tpr[fpr <= 0.03].max(),
        "cost": cost,
        "cost_per_transaction": cost / weight.sum(),
        "youden_threshold": thresholds[np.argmax(tpr - fpr)],
        "brier": sk.brier_score_loss(y, score, sample_weight=weight),
        "calibration_error": np.abs(np.bincount(band, weight * (score - y))).sum() / weight.sum(),
    }


def assert_agrees(figures, expected):
    assert {key: figures.metrics[key].value for key in expected} == approx(expected, rel=1e-9, abs=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_figures_match_scikit_learn(shape, seed):
    rows = sample(seed, shape=SHAPES[shape])
    assert_agrees(measure(rows.tally(), RULES), by_scikit_learn(rows))


def test_figures_stay_exact_where_neighbouring_scores_are_merged():
    rows = sample(rows=300_000, rate=0.01)
    tally = rows.tally(thresholds=(0.123456789,))
    assert len(tally.rows) < 100_000
    assert_agrees(measure(tally, RULES), by_scikit_learn(rows))
    assert tally.rows[tally.score >= 0.123456789].sum() == (rows.score >= 0.123456789).sum()


def test_allowed_payments_stand_in_for_blocked_ones():
    rows = sample(rows=6000)
    flagged = rows.score >= 0.5
    blocked = flagged & (np.random.default_rng(1).random(6000) > 0.25)
    tally = tally_of_rows(
        rows.score,
        rows.fraud & ~blocked,
        flagged,
        legit=~rows.fraud & ~blocked,
        amount=rows.amount,
        blocked=blocked,
        propensity=np.where(flagged, 0.25, np.nan),
    )
    expected = by_scikit_learn(rows, np.where(flagged, 4.0 * ~blocked, 1))
    assert_agrees(measure(tally, RULES), expected | {"block_rate": blocked.mean()})


@pytest.mark.parametrize("shape", SHAPES)
def test_the_cheapest_threshold_is_the_cheapest_of_all(shape):
    rows = sample(rows=600, shape=SHAPES[shape])
    costs = {threshold: rows.row_costs(rows.score >= threshold).sum() for threshold in set(rows.score)}
    found = values(measure(rows.tally(), RULES))
    assert found["optimal_cost"] == approx(min(costs.values()))
    assert costs[found["optimal_threshold"]] == approx(min(costs.values()))


@pytest.mark.parametrize("start", [None, 0.2])
def test_a_change_of_threshold_is_priced_on_the_rows_that_it_moves(start):
    rows = sample(rows=400)
    deployed = rows.score >= np.random.default_rng(2).choice([0.3, 0.6], 400)
    curve = Curve(tally_of_rows(rows.score, rows.fraud, deployed, amount=rows.amount))
    change, variance = cost_changes(curve, COSTS, start)
    before = rows.row_costs(deployed if start is None else rows.score >= start)
    for threshold in (0, 0.1, 0.45, 0.8, 2):
        moves, cut = rows.row_costs(rows.score >= threshold) - before, curve.cut(threshold)
        assert (change[cut], variance[cut]) == approx((moves.sum(), moves @ moves))
        assert curve.caught[cut] == (rows.fraud & (rows.score >= threshold)).sum()


def test_a_named_threshold_has_its_own_counts():
    rows = sample()
    named = values(measure_at(rows.tally(0.5), RULES, 0.2))
    assert named["true_positives"] == (rows.fraud & (rows.score >= 0.2)).sum()
    assert named["flag_rate"] == (rows.score >= 0.2).mean()
    assert "auc" not in named


def test_plot_points_lie_on_the_curves():
    rows = sample()
    points = curve_points(rows.tally(), RULES)
    assert 24 <= len(points) <= 36 and points[-1][1:3] == (1, 1)
    for threshold, fpr, tpr, cost in points:
        flagged = rows.score >= threshold
        expected = flagged[~rows.fraud].mean(), flagged[rows.fraud].mean(), rows.row_costs(flagged).sum()
        assert (fpr, tpr, cost) == approx(expected)
    assert min(point[3] for point in points) == approx(values(measure(rows.tally(), RULES))["optimal_cost"])


def test_asking_for_fewer_keys_changes_none_of_them():
    tally = sample().tally()
    everything = measure(tally, RULES, baseline=tally)
    assert tuple(everything.metrics) == ALL_KEYS
    assert measure(tally, RULES, MAIN_KEYS).metrics == {key: everything.metrics[key] for key in MAIN_KEYS}


def delong_by_every_pair(fraud, *scores):
    """The AUCs and their covariance matrix, straight from the 1988 paper."""
    wins = np.array([(np.sign(each[fraud, None] - each[None, ~fraud]) + 1) / 2 for each in scores])
    covariance = np.cov(wins.mean(axis=2)) / fraud.sum() + np.cov(wins.mean(axis=1)) / (~fraud).sum()
    return wins.mean(axis=(1, 2)), covariance


@pytest.mark.parametrize("shape", SHAPES)
def test_delong_matches_a_count_of_every_pair(shape):
    rows = sample(rows=500, rate=0.1, shape=SHAPES[shape])
    other = (rows.score + np.random.default_rng(3).normal(0, 0.2, 500)).round(2)
    areas, covariance = delong_by_every_pair(rows.fraud, rows.score, other)
    assert delong(Curve(rows.tally())) == approx((areas[0], covariance[0, 0]))

    z = (areas[0] - areas[1]) / np.sqrt([1, -1] @ covariance @ [1, -1])
    result = compare(rows.score, other, rows.fraud)
    assert (result.first_auc, result.second_auc, result.z) == approx((*areas, z))
    assert result.p_value == approx(2 * normal_cdf(-abs(z)))


def test_models_that_rank_alike_or_too_few_rows_give_no_test():
    rows = sample()
    alike = compare(rows.score, rows.score * 1000, rows.fraud)
    assert (alike.difference.value, alike.z, alike.p_value) == (0, None, None)
    assert compare(np.arange(3.0), np.arange(3.0), np.array([True, False, False])) is None


def test_the_normal_distribution_holds_in_the_tail():
    assert normal_quantile(0.975) == approx(1.959963985)
    assert normal_cdf(-10) == approx(7.619853024e-24, rel=1e-8, abs=0)

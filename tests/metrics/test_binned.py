"""Figures from binned cells: within their tolerance, or known not to be."""

import numpy as np
import pytest
from pytest import approx

from monitor.metrics.binning import needs_exact
from monitor.metrics.measure import measure
from monitor.metrics.rules import Rules
from monitor.metrics.scores import score_psi
from tests.support.tallies import COSTS, binned, counted, sample

RULES = Rules(COSTS)
TOLERANCES = {"auc": 1e-4, "partial_auc": 2e-3, "average_precision": 2e-3}
SHAPES = {
    "ordinary": lambda p: p,
    "tied": lambda p: p.round(1),
    "whole": lambda p: (p * 999).round() / 999,
    "saturated": lambda p: p**8 / (p**8 + (1 - p) ** 8),
    "crowded": lambda p: 0.49 + 0.02 * p,
    "ties broken by a hair": lambda p: 0.1 + 0.8 * p.round(2) + 1e-5 * p,
}


def within_tolerance(exact, cells):
    truth, found = (measure(tally, RULES, TOLERANCES).metrics for tally in (exact, cells))
    return all(abs(found[key].value - truth[key].value) <= limit for key, limit in TOLERANCES.items())


@pytest.mark.parametrize("shape", SHAPES)
def test_bins_are_trusted_only_when_they_are_right(shape):
    for seed, (rows, rate, shift) in enumerate([(200, 0.1, 2), (2000, 0.01, 3), (40_000, 0.01, 4)] * 3):
        exact = sample(seed, rows, rate, shift, SHAPES[shape]).tally()
        cells = binned(exact)
        assert needs_exact(cells) or within_tolerance(exact, cells)


def test_crowded_scores_need_exact_cells():
    exact = sample(rows=20_000, shape=SHAPES["crowded"]).tally()
    assert not within_tolerance(exact, binned(exact))
    assert needs_exact(binned(exact))


@pytest.mark.parametrize("shape", ["ordinary", "tied", "whole"])
@pytest.mark.parametrize("shift", [1.5, 3, 5])
def test_large_ordinary_windows_need_no_scan(shape, shift):
    assert not needs_exact(binned(sample(rows=140_000, rate=0.01, shift=shift, shape=SHAPES[shape]).tally()))


@pytest.mark.parametrize(("top", "places"), [(999, 0), (1, 2)])
def test_thresholds_are_the_scores_themselves_and_not_the_edges_of_bins(top, places):
    exact = sample(rows=20_000, shape=lambda p: (p * top).round(places)).tally(top / 2)
    keys = ("optimal_threshold", "youden_threshold")
    assert measure(binned(exact, top), RULES, keys).metrics == measure(exact, RULES, keys).metrics


def test_a_threshold_among_continuous_scores_is_short_and_about_as_cheap():
    rows = sample(rows=100_000)
    metrics = measure(binned(rows.tally()), RULES).metrics
    threshold = metrics["optimal_threshold"].value
    assert threshold == round(threshold, 5)
    assert rows.row_costs(rows.score >= threshold).sum() == approx(metrics["optimal_cost"].value, rel=2e-3)


def test_psi_is_the_textbook_sum():
    then, now = counted((90_000, 0.1, ""), (10_000, 0.9, "")), counted((35_000, 0.1, ""), (15_000, 0.9, ""))
    assert score_psi(now, then) == approx(0.2 * np.log(0.9 / 0.7) + 0.2 * np.log(3), rel=1e-3)


def test_psi_sees_a_move_to_either_side_and_no_move_in_a_fresh_sample():
    baseline = binned(sample(0, 50_000).tally())
    assert score_psi(binned(sample(1, 50_000).tally()), baseline) < 0.002
    assert score_psi(binned(sample(1, 50_000, shape=np.sqrt).tally()), baseline) > 1
    for score in (0.1, 0.9):
        assert 1 < score_psi(counted((100, score, "")), counted((100, 0.5, ""))) < 20

"""A figure is there, or its reason is: small windows, missing labels, amounts and outcomes."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.metrics.binning import needs_exact
from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.intervals import limits
from monitor.metrics.measure import ALL_KEYS, measure
from monitor.metrics.points import curve_points
from monitor.metrics.rows import tally_of_rows
from monitor.metrics.rules import Costs, Price, Rules
from tests.support.tallies import COSTS, counted

RULES = Rules(COSTS)
NEED_FRAUDS = {"auc", "partial_auc", "average_precision", "tpr", "youden_j", "tpr_at_fpr", "youden_threshold"}
NEED_LEGITIMATE = NEED_FRAUDS - {"tpr", "average_precision"} | {"fpr"}
MONEY = {"amount_recall", "cost", "cost_per_transaction", "optimal_threshold", "optimal_cost"}
WITH_AMOUNTS = ((8, 0.9, "fraud", 100), (2, 0.1, "fraud", 50), (10, 0.8, "", 20), (980, 0.05, "", 20))


def withheld(figures, code):
    return {key for key, reason in figures.withheld.items() if reason.code == code}


def test_an_empty_window_has_no_figure():
    figures = measure(counted((0, 0.5, "")), RULES)
    assert withheld(figures, "no_transactions") == set(ALL_KEYS)


def test_one_legitimate_row():
    figures = measure(counted((1, 0.2, "", 10)), RULES)
    assert withheld(figures, "no_frauds") == NEED_FRAUDS | {"amount_recall"}
    assert set(figures.withheld) - withheld(figures, "no_frauds") == {
        "precision",
        "optimal_threshold",
        "score_psi",
    }
    assert figures.metrics["fpr"] == approx((0, 0, 0.7935), abs=1e-4)
    assert figures.metrics["brier"].value == approx(0.04)


def test_frauds_alone():
    figures = measure(counted((3, 0.9, "fraud", 10), (1, 0.1, "fraud", 30)), RULES)
    assert withheld(figures, "no_legitimate") == NEED_LEGITIMATE
    assert set(figures.withheld) == NEED_LEGITIMATE | {"score_psi"}
    assert [figures.metrics[key].value for key in ("tpr", "amount_recall", "cost")] == [0.75, 0.5, 51]


def test_one_fraud_says_little_about_auc():
    for score in (0.01, 0.4, 0.99):
        _, low, high = measure(counted((1, score, "fraud"), (500, 0.3, ""), (500, 0.6, "")), RULES).metrics[
            "auc"
        ]
        assert high - low > 0.8


def test_silence_can_mean_nothing():
    rules = Rules(silence_is_legit=False)
    tally = counted((3, 0.9, "fraud"), (1, 0.9, "legit"), (4, 0.1, "legit"), (1, 0.1, "fraud"), (91, 0.9, ""))
    metrics = measure(tally, rules).metrics
    assert [metrics[key].value for key in ("fpr", "approved_fraud_rate", "flag_rate")] == [0.2, 0.2, 0.95]
    assert set(measure(counted((5, 0.1, "")), rules).metrics) == {"flag_rate", "block_rate"}


def test_a_missing_amount_counts_at_the_mean_of_its_outcome():
    missed = ((1, 0.1, "fraud", 10), (1, 0.1, "fraud", 30), (2, 0.1, "fraud"))
    metrics = measure(
        counted(*missed, (1, 0.9, "fraud", 920)), Rules(Costs(false_negative=Price(0, 1)))
    ).metrics
    assert (metrics["cost"].value, metrics["amount_recall"].value) == approx((80, 0.92))


def test_an_outcome_with_no_amount_borrows_from_its_class_and_no_further():
    rules = Rules(Costs(false_negative=Price(0, 1)))
    assert measure(counted((2, 0.1, "fraud"), (1, 0.9, "fraud", 70)), rules).metrics["cost"].value == 140
    assert withheld(measure(counted((2, 0.1, "fraud"), (9, 0.1, "", 70)), rules), "no_amounts") == MONEY


def test_unlike_currencies_are_never_added():
    tally = counted(*WITH_AMOUNTS, currencies=frozenset({"EUR", "JPY"}))
    assert withheld(measure(tally, RULES), "unlike_currencies") == MONEY
    assert measure(tally, Rules(Costs(false_negative=Price(15)))).metrics["cost"].value == 30


def test_flagging_nothing_can_be_cheapest():
    figures = measure(counted(*WITH_AMOUNTS), Rules(Costs(Price(9), Price(9), Price(1))))
    assert figures.metrics["optimal_cost"].value == 10
    assert figures.withheld["optimal_threshold"].code == "flag_nothing"


def test_scores_on_another_scale_have_no_calibration():
    figures = measure(counted(*WITH_AMOUNTS), Rules(probabilities=False))
    assert withheld(figures, "not_probabilities") == {"brier", "calibration_error"}


PASSED = ((50, 0.3, "fraud", 100), (9000, 0.1, "", 20), (900, 0.4, "", 20))


def test_blocking_leaves_only_the_knowable():
    figures = measure(counted(*PASSED, (200, 0.9, "blocked", 100)), RULES)
    assert {"auc", "tpr", "fpr", "precision", "fraud_rate", "cost"} <= withheld(figures, "outcomes_unknown")
    assert "200 blocked payments" in figures.withheld["tpr"].text
    assert "0% to 80%" in figures.withheld["tpr"].text
    assert figures.metrics["approved_fraud_rate"].value == 50 / 9950
    assert figures.metrics["false_negatives"] == (50, None, None)


def test_a_handful_of_unknown_rows_widens_intervals_and_hides_nothing():
    known = (*PASSED, (150, 0.9, "blocked fraud", 100), (100, 0.8, "blocked legit", 20))
    figures = measure(counted(*known, (2, 0.9, "blocked", 100)), RULES)
    assert set(figures.withheld) == {"score_psi"}
    worst, best = (
        measure(counted(*known, (2, 0.9, label, 100)), RULES).metrics for label in ("legit", "fraud")
    )
    assert figures.metrics["tpr"] == (0.75, worst["tpr"].low, best["tpr"].high)
    assert figures.metrics["true_positives"] == (150, 150, 152)


def test_the_range_of_auc_is_that_of_every_way_to_label_the_unknown_rows():
    known = [(0.9, True), (0.5, True), (0.2, True), (0.7, False), (0.4, False), (0.3, False), (0.1, False)]
    unknown = [0.95, 0.8, 0.6, 0.35, 0.15, 0.05]
    scores, labels = zip(*known, strict=True)
    areas = [
        roc_auc_score([*labels, *guess], [*scores, *unknown]) for guess in product([False, True], repeat=6)
    ]
    tally = counted(*[(1, s, "fraud" * y) for s, y in known], *[(1, s, "blocked") for s in unknown])
    assert measure(tally, RULES).withheld["auc"].text.endswith(f"{min(areas):.3f} to {max(areas):.3f}")


def test_blocked_rows_are_unknown_while_no_allowed_one_stands_in_for_them():
    tally = counted(
        (10, 0.3, "fraud"), (90, 0.1, ""), (30, 0.9, "blocked"), propensity=np.repeat([1, 0.05], [100, 30])
    )
    assert measure(tally, RULES).withheld["tpr"].code == "outcomes_unknown"


ROW = st.tuples(
    st.sampled_from([0, 1e-300, 0.25, 0.5, 1 - 1e-15, 1]),
    st.sampled_from(["fraud", "legit", ""]),
    st.booleans(),
    st.sampled_from([np.nan, 0, 1e-200, 0.01, 25, 1e12]),
    st.sampled_from([np.nan, 1, 0.5, 1e-6]),
)
PRICE = st.builds(Price, st.sampled_from([0, 5, -1]), st.sampled_from([0, 1, -0.02]))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(ROW, min_size=1, max_size=8), st.none() | st.builds(Costs, *[PRICE] * 4), st.booleans())
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_rows_give_each_figure_a_finite_value_or_a_reason(rows, costs, silence_is_legit):
    score, label, blocked, amount, propensity = map(np.array, zip(*rows, strict=True))
    tally = tally_of_rows(
        score,
        label == "fraud",
        score >= 0.5,
        legit=label == "legit",
        blocked=blocked,
        amount=amount,
        propensity=propensity,
    )
    rules = Rules(costs, silence_is_legit=silence_is_legit)
    figures = measure(tally, rules, baseline=tally)
    assert sorted([*figures.metrics, *figures.withheld]) == sorted(ALL_KEYS)
    json.dumps([figures.as_json(), curve_points(tally, rules), needs_exact(tally, rules)], allow_nan=False)
    for key, estimate in figures.metrics.items():
        low, high = limits(estimate)
        assert {type(estimate.value), type(low), type(high)} == {float}
        assert low <= estimate.value <= high
        assert estimate.low is not None or not CATALOGUE[key].has_interval
        assert CATALOGUE[key].unit != "share" or 0 <= low <= high <= 1

"""Each window's entries, against scikit-learn and plain counts."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from monitor.ledger.cells import OTHER, Grouping, Span, as_tally
from monitor.metrics.measure import ALL_KEYS, MAIN_KEYS
from monitor.times import DAY
from monitor.windows.figures import VIEWS
from tests.support.views import Watched, day, traffic, where

SHAPES = {
    "tied": (lambda score: np.round(score, 1), [0, 1]),
    "whole numbers": (lambda score: np.floor(score * 999), [0, 999]),
    "saturated": (lambda score: 1 / (1 + ((1 - score) / score) ** 12), [0, 1]),
    "crowded": (lambda score: 0.49 + score / 50, [0, 1]),
    "unbounded": (lambda score: 1e6 + score, None),
}


@pytest.mark.parametrize("frauds", [20, 1000])
@pytest.mark.parametrize("shape", SHAPES)
def test_ranking_figures_meet_their_tolerances(tmp_path, shape, frauds):
    shaped, bounds = SHAPES[shape]
    scores, labels = traffic(days=1, per_day=20_000, rate=frauds / 20_000, delay=(0, 0))
    country = np.where(scores["transaction_id"] % 5, "DE", "IT")
    scores |= {"score": shaped(scores["score"]), "country": country}
    watched = Watched(tmp_path, scores={"threshold": 0.5, "range": bounds}, segments=["country"])
    watched.send(scores, labels, through=day(1))
    fraud, score = np.isin(scores["transaction_id"], labels["transaction_id"]), scores["score"]
    found = watched.values("observed")
    assert found["auc"] == pytest.approx(roc_auc_score(fraud, score), abs=1e-4)
    assert found["partial_auc"] == pytest.approx(roc_auc_score(fraud, score, max_fpr=0.01), abs=2e-3)
    assert found["average_precision"] == pytest.approx(average_precision_score(fraud, score), abs=2e-3)
    in_italy = roc_auc_score(fraud[country == "IT"], score[country == "IT"])
    assert watched.values("observed", segment={"country": "IT"})["auc"] == pytest.approx(in_italy, abs=1e-4)


def test_exact_figures_follow_a_change_and_are_otherwise_remembered(tmp_path):
    scores, labels = traffic(days=1, per_day=2000, rate=0.01, delay=(0, 0))
    scores["score"] = 0.49 + scores["score"] / 50
    watched = Watched(tmp_path)
    for known in (10, len(labels["timestamp"])):
        watched.send(scores, where(labels, slice(known)), through=day(1))
        fraud = np.isin(scores["transaction_id"], labels["transaction_id"][:known])
        assert watched.values("observed")["auc"] == pytest.approx(
            roc_auc_score(fraud, scores["score"]), abs=1e-9
        )
    before = watched.entry("observed").curve
    watched.send(through=day(1.01))
    assert watched.entry("observed").curve is before


@pytest.mark.parametrize(
    ("outcomes", "defined"),
    [
        ([False], {"fpr", "fraud_rate", "true_negatives"}),
        ([True], {"tpr", "fraud_rate", "average_precision"}),
        ([False] * 30, {"fpr", "precision", "approved_fraud_rate"}),
        ([True] * 30, {"tpr", "precision", "brier"}),
    ],
)
def test_one_row_and_one_class_windows(tmp_path, outcomes, defined):
    rows = len(outcomes)
    scores = {"transaction_id": np.arange(rows), "timestamp": day(np.zeros(rows)), "is_fraud": outcomes}
    watched = Watched(tmp_path, segments=["country"])
    watched.send(scores | {"score": np.linspace(0.1, 0.9, rows)}, through=day(1))
    assert len(watched.entries()) == 2 * len(VIEWS)
    for entry in watched.entries():
        keys = sorted([*entry.figures.metrics, *entry.figures.withheld])
        assert keys == sorted(MAIN_KEYS if entry.segment else ALL_KEYS)
        assert all(reason.text for reason in entry.figures.withheld.values())
    assert defined | {"flag_rate"} <= watched.values("observed").keys()
    assert watched.codes("observed")["auc"] == ("no_legitimate" if outcomes[0] else "no_frauds")


def test_a_young_stream_says_when_each_view_will_be_there(tmp_path):
    watched = Watched(tmp_path)
    watched.send(*traffic(), through=day(10))
    mature = watched.entry("mature")
    assert (mature.transactions, mature.figures.metrics) == (0, {})
    assert "2022-02-09 00:" in mature.figures.withheld["auc"].text
    for view in ("nowcast", "label_free"):
        assert "2022-02-10 00:00" in watched.entry(view).figures.withheld["auc"].text
        assert watched.values(view)["flag_rate"] == watched.values("observed")["flag_rate"]
    watched.send(*traffic(), through=day(36))
    assert all("auc" in watched.values(view) for view in VIEWS)


def test_a_model_is_listed_while_any_window_holds_it(tmp_path):
    scores, labels = traffic(days=45, per_day=50)
    watched = Watched(tmp_path)
    listed = []
    for through in (20, 45, 200):
        watched.send(
            scores | {"model": np.where(scores["timestamp"] < day(10), "old", "new")},
            labels,
            through=day(through),
        )
        listed.append({(entry.model, entry.view): entry.transactions for entry in watched.entries()})
    assert [{model for model, _ in each} for each in listed] == [{"new"}, {"old", "new"}, {"default"}]
    assert (listed[1]["old", "observed"], len(listed[1]), set(listed[2].values())) == (0, 8, {0})
    assert listed[1]["old", "mature"] > 0


def test_a_value_among_the_rest_is_not_shown_as_empty(tmp_path):
    scores, labels = traffic(days=40, per_day=50)
    number, old = scores["transaction_id"], scores["timestamp"] < day(20)
    country = np.where(old | (number % 20 == 0), "IT", np.where(number % 2, "DE", "FR"))
    watched = Watched(tmp_path, segments=["country"], limits={"segment_values": 2})
    watched.send(scores | {"country": country}, labels, through=day(40))
    recent = {
        e.segment["country"]: e.transactions for e in watched.entries() if e.segment and e.view == "observed"
    }
    assert set(recent) == {"DE", "FR", OTHER}
    assert sum(recent.values()) == watched.entry("observed").transactions


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    scores, labels = traffic()
    scores["country"] = np.where(scores["transaction_id"] % 3, "DE", "IT")
    settings = {"scores": {"threshold": 0.5, "thresholds": {"review": 0.2}}, "segments": ["country"]}
    watched = Watched(tmp_path_factory.mktemp("settled"), windows=["1d", "7d"], **settings)
    watched.send(scores, labels, through=day(60.5))
    return watched, scores, labels


def test_named_thresholds_and_plot_points(settled):
    watched, scores, labels = settled
    rows = where(scores, (scores["timestamp"] > day(23.5)) & (scores["timestamp"] <= day(30.5)))
    fraud = np.isin(rows["transaction_id"], labels["transaction_id"])
    entry = watched.entry("mature")
    review = entry.thresholds["review"].metrics
    assert review["true_positives"].value == (fraud & (rows["score"] >= 0.2)).sum()
    assert review["flag_rate"].value == pytest.approx((rows["score"] >= 0.2).mean())
    assert len(entry.curve) > 20
    for point in entry.curve:
        assert point.tpr == pytest.approx((rows["score"][fraud] >= point.threshold).mean())
    for view in ("nowcast", "label_free"):
        assert watched.entry(view).thresholds["review"].metrics["tpr"].value > watched.values(view)["tpr"]


def test_score_psi_is_measured_from_the_baseline(settled):
    watched = settled[0]
    baseline = as_tally(watched.engine.ledger.tally(Span(int(day(0)), int(day(20))), Grouping()))
    shifts = [
        [
            entry.figures.metrics["score_psi"].value
            for entry in watched.engine.windows.totals(watched.now, {"default": each})
        ]
        for each in (baseline, baseline.where(baseline.score > 0.05))
    ]
    assert max(shifts[0]) < 0.1 < 0.25 < min(shifts[1])
    assert watched.codes("observed")["score_psi"] == "no_baseline"


def test_one_figure_is_what_the_entry_holds(settled):
    watched = settled[0]
    windows = {window.text: window for window in watched.config.windows}
    for entry in watched.entries():
        for key in ("auc", "precision", "flag_rate"):
            asked = (watched.now, key, windows[entry.window], entry.view, entry.model, entry.segment)
            assert (
                watched.engine.windows.figure(*asked) == (entry.figures.metrics | entry.figures.withheld)[key]
            )
    assert (
        watched.engine.windows.figure(watched.now, "tpr", DAY, "observed", "absent").code == "no_transactions"
    )

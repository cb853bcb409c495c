"""The nowcast and the label-free view, against what the transactions turn out to be."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from monitor.simulator.population import population
from monitor.simulator.rows import all_rows
from monitor.simulator.stream import Change, Stream
from monitor.times import DAY, HOUR, WEEK
from tests.support.views import START, Watched, day, traffic, where

STREAM = Stream(per_day=2000, fraud_rate=0.1, days=70, change_day=60)


def holds(entry, key, truth):
    _, low, high = entry.figures.metrics[key]
    return low <= truth <= high


def eventually(scores, labels, start, end):
    rows = where(scores, (scores["timestamp"] > day(start)) & (scores["timestamp"] <= day(end)))
    return rows["score"], np.isin(rows["transaction_id"], labels["transaction_id"])


@pytest.fixture(scope="module")
def quiet(tmp_path_factory):
    return Watched.simulated(
        tmp_path_factory.mktemp("quiet"), STREAM, windows=["1d", "7d"], segments=["channel"]
    )


def test_the_nowcast_divides_known_frauds_by_the_mean_of_the_delay_curve(quiet):
    rows, now = all_rows(STREAM), quiet.now
    recent, taught = rows.between(now - WEEK, now), rows.between(now - 64 * DAY, now - 30 * DAY)
    found = quiet.values("nowcast")
    for key, flagged in (("true_positives", True), ("false_negatives", False)):
        old = taught.where((taught.flagged == flagged) & (taught.reported_at <= taught.time + 30 * DAY))
        ages = now - recent.time[recent.flagged == flagged]
        came, went = (
            np.searchsorted(np.sort(at - old.time), ages) for at in (old.reported_at, old.reversed_at)
        )
        mean = (came - went).mean() / old.known_fraud(old.time + 30 * DAY).sum()
        known = (recent.known_fraud(now) & (recent.flagged == flagged)).sum()
        assert found[key] == pytest.approx(known / mean, rel=0.003)
    assert found["true_positives"] + found["false_positives"] == pytest.approx(recent.flagged.sum())
    assert found["false_negatives"] + found["true_negatives"] == pytest.approx((~recent.flagged).sum())


def test_the_estimates_hold_the_truth_that_observed_misses(quiet):
    truth = population(STREAM, quiet.now - WEEK, quiet.now, known_by=STREAM.maturity)
    assert not holds(quiet.entry("observed"), "tpr", truth.tpr(0.5))
    for entry in map(quiet.entry, ("nowcast", "label_free")):
        assert holds(entry, "tpr", truth.tpr(0.5))
        assert holds(entry, "auc", truth.auc)
        assert holds(entry, "cost", truth.cost(0.5))


def test_too_young_a_window_keeps_only_what_rests_on_flagged_frauds(quiet):
    assert quiet.codes("nowcast", window="1d")["tpr"] == "too_early"
    assert (
        quiet.values("nowcast", window="1d")["precision"] > quiet.values("observed", window="1d")["precision"]
    )


def test_label_free_knows_each_segments_level_of_fraud_and_its_amounts(quiet):
    for channel in ("pos", "web"):
        truth = population(
            STREAM, quiet.now - WEEK, quiet.now, known_by=30 * DAY, segment={"channel": channel}
        )
        found = quiet.values("label_free", segment={"channel": channel})
        assert found["false_negatives"] == pytest.approx(truth.frauds.sum() * (1 - truth.tpr(0.5)), rel=0.2)
        assert found["cost"] == pytest.approx(truth.cost(0.5), rel=0.25)


def test_intervals_widen_only_where_frauds_come_in_clumps(quiet, tmp_path):
    def design_effect(watched):
        entry = watched.entry("mature")
        rate, low, high = entry.figures.metrics["fraud_rate"]
        return ((high - low) / 2 / 1.96) ** 2 / (rate * (1 - rate) / entry.transactions)

    cards = all_rows(STREAM).card
    sizes = np.unique(cards[cards >= 0], return_counts=True)[1]
    assert design_effect(quiet) == pytest.approx((sizes**2).sum() / sizes.sum(), rel=0.2)
    lone = Watched.simulated(tmp_path, replace(STREAM, frauds_per_card=1, days=40))
    assert design_effect(lone) == pytest.approx(1, abs=0.01)


def test_every_view_is_the_same_whatever_was_asked_before_and_whenever_rows_expired(tmp_path):
    stream = replace(STREAM, per_day=500, days=47, weekday_chargebacks=True, shadow_skill=1.2)
    settings = {"windows": ["1d", "7d"], "segments": ["channel"], "retention": "41d"}
    stepped = Watched.simulated(tmp_path / "stepped", stream, stream.at(43), **settings)
    for until in (43.3, 43.9, 44.1, 45.4, 45.5):
        stepped.entries()
        stepped.follow(stream, stream.at(until))
    at_once = Watched.simulated(tmp_path / "at once", stream, stream.at(45.5), **settings)
    assert "auc" in stepped.values("nowcast", model="v1")
    assert stepped.entries() == at_once.entries() == at_once.restarted().entries()
    assert stepped.engine.snapshot().comparisons == at_once.engine.snapshot().comparisons != []


@pytest.mark.parametrize(("period", "now"), [(WEEK, 63.1), (WEEK, 66.5), (DAY, 63.9)])
def test_the_nowcast_knows_when_labels_are_delivered(tmp_path, period, now):
    scores, labels = traffic(per_day=1000, rate=0.3, delay=(0, 3))
    labels["timestamp"] = START - (START - labels["timestamp"]) // period * period + HOUR // 2
    window = 7 if period == WEEK else 2
    watched = Watched(tmp_path, windows=[f"{window}d"])
    watched.send(scores, labels, through=day(now))
    fraud = eventually(scores, labels, now - window, now)[1]
    assert watched.values("nowcast", window=f"{window}d")["fraud_rate"] == pytest.approx(
        fraud.mean(), rel=0.15
    )


def test_the_nowcast_allows_for_reversals(tmp_path):
    scores, labels = traffic(delay=(0, 0.1))
    undone = where(labels, slice(None, None, 2))
    both = {
        name: np.concatenate([labels[name], undone[name] + 10 * DAY * (name == "timestamp")])
        for name in labels
    }
    watched = Watched(tmp_path)
    watched.send(
        scores,
        both | {"is_fraud": np.arange(len(both["timestamp"])) < len(labels["timestamp"])},
        through=day(69),
    )
    assert watched.values("nowcast")["fraud_rate"] == pytest.approx(
        watched.values("observed")["fraud_rate"] / 2, rel=0.06
    )


def test_a_new_model_borrows_the_delay_curve_but_not_the_calibration(tmp_path):
    stream = replace(STREAM, change=Change(released_skill=0.7))
    watched = Watched.simulated(tmp_path, stream)
    truth = population(stream, watched.now - WEEK, watched.now, known_by=stream.maturity)
    assert holds(watched.entry("nowcast", model="v2"), "tpr", truth.tpr(0.5))
    assert {(delay.model, delay.learned_from) for delay in watched.engine.snapshot().delays} == {("v2", "v1")}
    assert watched.codes("label_free", model="v2")["tpr"] == "not_learned"
    assert watched.codes("mature", model="v2")["tpr"] == "not_mature"


@pytest.mark.parametrize(
    ("shaped", "bounds"),
    [(lambda score: np.floor(999 * score), [0, 999]), (np.log, None), (lambda score: 1 - score, [0, 1])],
    ids=["whole numbers", "unbounded", "inverted"],
)
def test_label_free_follows_a_shift_in_the_mix_of_scores_on_any_scale(tmp_path, shaped, bounds):
    scores, labels = traffic(days=50, per_day=2000)
    # The last week loses most of its easy transactions.
    easy = (scores["timestamp"] > day(43)) & (scores["score"] < 0.1) & (scores["transaction_id"] % 4 > 0)
    scores = where(scores | {"score": shaped(scores["score"])}, ~easy)
    watched = Watched(tmp_path, scores={"threshold": float(shaped(0.5)), "range": bounds})
    watched.send(scores, labels, through=day(50))
    score, fraud = eventually(scores, labels, 43, 50)
    found = watched.values("label_free")
    assert abs(watched.values("mature")["auc"] - roc_auc_score(fraud, score)) > 0.015
    assert found["auc"] == pytest.approx(roc_auc_score(fraud, score), abs=0.005)
    assert found["fraud_rate"] == pytest.approx(fraud.mean(), rel=0.05)


def test_short_maturity_learns_within_hours(tmp_path):
    scores, labels = traffic(days=0.3, per_day=100_000, delay=(0, 0.03))
    watched = Watched(tmp_path, labels={"maturity": "1h"}, windows=["1h"])
    watched.send(scores, labels, through=day(0.25))
    for view in ("nowcast", "label_free"):
        assert watched.values(view, window="1h")["fraud_rate"] == pytest.approx(0.1, rel=0.15)


def test_frequent_lessons_follow_late_events_as_a_fresh_start_would(tmp_path):
    scores, labels = traffic(days=0.6, per_day=50_000, delay=(0, 0.05))
    scores["shop"] = np.array(["a", "b", "c"])[scores["transaction_id"] % 3]
    settings = {"labels": {"maturity": "1h"}, "windows": ["1h"], "segments": ["shop"]}
    watched, sent = Watched(tmp_path, **settings), np.zeros(len(scores["score"]), bool)
    stragglers, before = scores["transaction_id"] % 10 == 0, day(-1)
    for now in day(np.array([0.4, 0.41, 0.41, 0.45, 0.5, 0.502])):
        due = ~sent & (scores["timestamp"] <= now - HOUR * 3 * stragglers * (now != before))
        watched.send(where(scores, due), where(labels, labels["timestamp"] > before), through=now)
        sent, before = sent | due, now
        assert "auc" in watched.values("label_free", window="1h", segment={"shop": "a"})
    assert watched.entries() == watched.restarted().entries()


def test_labels_in_a_column_teach_no_delay(tmp_path):
    scores, labels = traffic(days=40)
    watched = Watched(tmp_path)
    watched.send(
        scores | {"is_fraud": np.isin(scores["transaction_id"], labels["transaction_id"])}, through=day(40)
    )
    assert (watched.codes("nowcast")["tpr"], "tpr" in watched.values("label_free")) == ("not_learned", True)


def test_no_nowcast_where_silence_says_nothing(tmp_path):
    watched = Watched(tmp_path, labels={"maturity": "30d", "unlabelled": "unknown"})
    watched.send(*traffic(), through=day(60))
    assert watched.codes("nowcast")["tpr"] == "unlabelled_unknown"
    assert watched.codes("label_free")["tpr"] == "not_learned"

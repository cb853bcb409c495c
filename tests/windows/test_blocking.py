"""Declined payments, declared or not."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.metrics.rows import tally_of_rows
from monitor.simulator.population import population
from monitor.simulator.stream import Stream
from monitor.times import WEEK
from monitor.windows.blocking import blocks_undeclared
from monitor.windows.figures import VIEWS
from tests.support.views import Watched, day, traffic, where

STREAM = Stream(per_day=3000, fraud_rate=0.04, days=56)


@pytest.mark.parametrize(
    ("blocking", "code"), [("declared", "outcomes_unknown"), ("undeclared", "undeclared_blocking")]
)
def test_no_view_gives_a_recall_that_blocking_hides(tmp_path, blocking, code):
    stream = replace(STREAM, blocking=blocking)
    watched = Watched.simulated(tmp_path, stream, windows=["1d", "7d"], segments=["country"])
    for entry in watched.entries():
        # A small segment may have so few blocked payments that its figures stand, with wide intervals.
        assert entry.transactions < 500 or not {"tpr", "auc", "precision"} & entry.figures.metrics.keys()
        assert entry.curve == ()
    truth = population(stream, watched.now - WEEK, watched.now, known_by=stream.maturity)
    missed = truth.fraud_rate * (1 - truth.tpr(0.5)) / (1 - truth.flag_rate(0.5))
    for view in VIEWS:
        assert watched.codes(view)["tpr"] == code
        _, low, high = watched.entry(view).figures.metrics["approved_fraud_rate"]
        assert (low < missed < high) == (view != "observed")


def test_a_propensity_restores_recall(tmp_path):
    stream = replace(STREAM, blocking="declared", propensity=0.2)
    watched = Watched.simulated(tmp_path, stream)
    for view in ("mature", "nowcast", "label_free"):
        _, low, high = watched.entry(view).figures.metrics["tpr"]
        assert low < population(stream, known_by=stream.maturity).tpr(0.5) < high
        assert high - low < (0.5 if view == "nowcast" else 0.2)


def test_a_shadow_is_blinded_by_the_live_models_declines(tmp_path):
    watched = Watched.simulated(tmp_path, replace(STREAM, blocking="undeclared", shadow_skill=0.3, days=40))
    assert watched.codes("mature", model="challenger")["approved_fraud_rate"] == "undeclared_blocking"
    [comparison] = watched.engine.snapshot().comparisons
    assert comparison.result.code == "undeclared_blocking"


def test_label_free_does_not_guess_at_scores_that_were_always_blocked(tmp_path):
    scores, labels = traffic(days=50)
    threshold = np.where(scores["timestamp"] < day(40), 0.3, 0.8)
    blocked = scores["score"] >= threshold
    watched = Watched(tmp_path)
    watched.send(
        scores | {"threshold": threshold, "blocked": blocked},
        where(labels, ~blocked[labels["transaction_id"]]),
        through=day(50),
    )
    assert watched.codes("label_free")["approved_fraud_rate"] == "outcomes_unknown"


def fires(seed, rows, shift, blocks=False, flood=0.0):
    random = np.random.default_rng(seed)
    fraud = random.random(rows // 3) < 0.02
    score = random.normal(0, 1, rows // 3) + shift * fraud
    flagged = score >= np.quantile(score, 0.98)
    if flood:
        score = np.where(random.random(len(score)) < flood, 9, score)
        flagged |= score == 9
    # Three to a card.
    return blocks_undeclared(
        tally_of_rows(*(np.repeat(each, 3) for each in (score, fraud & ~(flagged & blocks), flagged)))
    )


@pytest.mark.parametrize(
    "model",
    [{"shift": 0}, {"shift": -2.5}, {"shift": 0.5}, {"shift": 2.5}, {"shift": 2.5, "flood": 0.1}],
    ids=["useless", "inverted", "weak", "good", "flood of false alarms"],
)
def test_a_model_that_does_not_block_is_not_accused(model):
    assert not any(fires(seed, rows, **model) for seed in range(15) for rows in (300, 3000, 30_000))


def test_blocking_is_found_on_enough_rows_only():
    assert all(fires(seed, 30_000, 2.5, blocks=True) for seed in range(15))
    assert not any(fires(seed, 300, 2.5, blocks=True) for seed in range(15))

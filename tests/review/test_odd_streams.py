"""Scores, thresholds and labels unlike the simulator's."""

import json
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from monitor.events.batch import Batch
from monitor.events.decoder import Decoder
from monitor.review import words
from monitor.review.page import written
from monitor.times import DAY
from tests.support.events import START, Monitor, configured
from tests.support.reviews import review_of

ROWS = 20_000
COSTS = {"false_positive": {"fixed": 5}, "false_negative": {"amount_rate": 1}}
random = np.random.default_rng(1)
FRAUD = random.random(ROWS) < 0.03
LATENT = random.normal(np.where(FRAUD, 3, 0))
CHANCE = 1 / (1 + np.exp(3 - 1.5 * LATENT))


@pytest.fixture
def review(tmp_path):
    def made(score, scores, settings=(), rows=ROWS, **columns):
        """Fourteen days of transactions, all mature, with their labels in a column."""
        config = configured(**{"scores": scores, "costs": COSTS, **dict(settings)})
        times = START + 1 + np.arange(ROWS) * (14 * DAY // ROWS)
        given = {
            "transaction_id": np.arange(ROWS),
            "timestamp": times.astype("datetime64[us]"),
            "score": score,
        }
        table = pa.table(given | {"amount": np.full(ROWS, 100.0), "is_fraud": FRAUD} | columns).slice(0, rows)
        with closing(Monitor(tmp_path, config)) as monitor:
            monitor.engine.cycle(
                Batch(
                    Decoder(config, None, label_column="is_fraud").columns(table).events, now=START + 16 * DAY
                )
            )
            found = review_of(monitor.engine)
        assert written(found, "html") and written(found, "csv")
        return found, json.loads(written(found, "json"))

    return made


def cost(flagged):
    return 5 * (flagged & ~FRAUD).sum() + 100 * (~flagged & FRAUD).sum()


@pytest.mark.parametrize(
    ("score", "scores"),
    [
        (np.floor(CHANCE * 1000), {"range": [0, 999], "threshold": 950}),
        (LATENT - 10, {"range": "unbounded", "threshold": -6}),
        (LATENT * 1e7, {"range": "unbounded", "threshold": 4e7}),
        (1 - np.exp(-14 - 2 * LATENT), {"threshold": 1 - np.exp(-22)}),
        (0.5 + LATENT / 1000, {"threshold": 0.504}),
        (np.array([0.003, 0.09, 0.55, 0.97])[np.searchsorted([1, 2, 4], LATENT)], {"threshold": 0.9}),
    ],
    ids=["whole", "negative", "vast", "saturated", "crowded", "four values"],
)
def test_scores_on_any_scale(review, score, scores):
    found, said = review(score, scores)
    least = min(cost(score >= threshold) for threshold in np.unique(score[FRAUD]))
    assert said["verdict"] == "lower"
    assert cost(score >= said["recommended_threshold"]) <= 1.04 * least
    shown = float(words.headline(found).split()[-1])
    assert np.array_equal(score >= shown, score >= said["recommended_threshold"])
    assert (score >= found.findings.ladder.thresholds[0]).all()


def test_several_thresholds_at_once_are_held_against_one_for_all(review):
    own = np.where(np.arange(ROWS) % 3, 0.95, 0.9)
    found, said = review(CHANCE, {}, threshold=own)
    [advised] = [each for each in said["candidates"] if each["threshold"] == said["recommended_threshold"]]
    assert (said["verdict"], said["deployed_threshold"]) == ("lower", 0.95)
    more = cost(advised["threshold"] <= CHANCE) - cost(own <= CHANCE)
    assert advised["weekly_change"]["cost"] == pytest.approx(more / 2)
    assert any("Several thresholds" in note for note in words.notes(found))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"currency": np.where(np.arange(ROWS) % 2, "EUR", "JPY")}, "several currencies"),
        ({"amount": pa.nulls(ROWS, pa.float64())}, "needs amounts"),
        ({"is_fraud": np.zeros(ROWS, bool)}, "at least 50 frauds, and there are 0"),
        ({"rows": 1}, "at least 50 frauds"),
    ],
)
def test_what_cannot_be_priced_says_why(review, columns, cause):
    _, said = review(CHANCE, {"threshold": 0.9}, **columns)
    assert (said["verdict"], said["weekly_saving"]) == ("insufficient_evidence", None)
    assert cause in said["sentence"]


def test_inverted_scores_get_a_warning_and_no_advice(review):
    _, said = review(1 - CHANCE, {"threshold": 0.9})
    assert said["verdict"] == "insufficient_evidence"
    assert any("look inverted" in note for note in said["notes"])


def test_under_blocking_a_limit_still_raises_the_threshold_at_an_unknown_cost(review):
    blocked = CHANCE >= 0.5
    labels = pa.array(FRAUD, mask=blocked)
    _, said = review(
        CHANCE, {"threshold": 0.5}, {"review": {"max_flags_per_day": 30}}, blocked=blocked, is_fraud=labels
    )
    assert (said["verdict"], said["weekly_saving"]) == ("raise", None)
    assert 27 < (said["recommended_threshold"] <= CHANCE).sum() / 14 <= 30


@pytest.mark.parametrize("days", [3, 14])
def test_transactions_with_only_a_date_are_priced_by_whole_days(review, days):
    stamps = START + (np.arange(ROWS) % days + 1) * DAY - 1
    _, said = review(CHANCE, {"threshold": 0.95}, timestamp=stamps.astype("datetime64[us]"))
    saved = cost(CHANCE >= 0.95) - cost(said["recommended_threshold"] <= CHANCE)
    assert said["verdict"] == "lower"
    assert said["weekly_saving"]["value"] == pytest.approx(saved * 7 / days, rel=0.04)


def test_a_week_without_weekends_has_five_days(review):
    working = np.arange(ROWS) * (10 * DAY // ROWS)
    stamps = START + 1 + working + 2 * DAY * (working // (5 * DAY))
    _, said = review(CHANCE, {"threshold": 0.95}, timestamp=stamps.astype("datetime64[us]"))
    saved = cost(CHANCE >= 0.95) - cost(said["recommended_threshold"] <= CHANCE)
    assert said["weekly_saving"]["value"] == pytest.approx(saved / 2, rel=0.04)

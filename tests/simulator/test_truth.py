"""The rows that are drawn agree with the population truth, and both with what the docs promise."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from monitor.simulator.population import population
from monitor.simulator.rows import all_rows, day_rows
from monitor.simulator.scenarios import scenario
from monitor.simulator.stream import Stream
from monitor.times import DAY, DUSK, HOUR

DENSE = {"days": 2, "change_day": 1, "per_day": 150_000, "fraud_rate": 0.1, "frauds_per_card": 1}


@pytest.fixture(scope="module")
def quiet():
    return all_rows(Stream(days=56))


def assert_share(hits, expected):
    assert hits.mean() == pytest.approx(expected, abs=4 * np.sqrt(expected * (1 - expected) / len(hits)))


def test_the_defaults_are_as_documented():
    truth = population(Stream())
    assert truth.transactions / 112 == pytest.approx(20_000, rel=0.02)
    assert truth.fraud_rate == pytest.approx(0.01, rel=0.05)
    assert (round(truth.auc, 2), round(truth.tpr(0.5), 2), round(truth.fpr(0.5), 3)) == (0.93, 0.73, 0.005)
    assert truth.cost(0.5) < 1.001 * truth.cost(truth.optimal_threshold())
    sudden = scenario("sudden")
    assert round(population(sudden, sudden.changed_at).tpr(0.5), 2) == 0.59


@pytest.mark.parametrize(
    "name",
    ["quiet", "sudden", "broken-feature", "tripled-flags", "inverted", "worse-model", "threshold-change"],
)
def test_rows_match_the_population(name):
    stream = scenario(name, **DENSE)
    rows, truth = day_rows(stream, 1), population(stream, stream.changed_at)
    threshold = rows.threshold[0]
    assert_share(rows.fraud, truth.fraud_rate)
    assert_share(rows.flagged[rows.fraud], truth.tpr(threshold))
    assert_share(rows.flagged[~rows.fraud], truth.fpr(threshold))
    assert roc_auc_score(rows.fraud, rows.score) == pytest.approx(truth.auc, abs=0.007)
    flag_cost = np.where(rows.fraud, 2, 5 + 0.02 * rows.amount)
    cost = np.where(rows.flagged, flag_cost, rows.fraud * (15 + rows.amount)).sum()
    assert cost == pytest.approx(truth.cost(threshold), rel=0.08)


def test_the_truth_of_a_segment_of_a_shadow_and_at_an_age():
    stream = scenario("one-segment", **DENSE, shadow_skill=1.3)
    rows, start = day_rows(stream, 1), stream.changed_at
    for country, recall in (("IT", 0.37), ("DE", 0.73)):
        truth = population(stream, start, segment={"country": country}).tpr(0.5)
        assert truth == pytest.approx(recall, abs=0.01)
        assert_share(rows.flagged[rows.fraud & (rows.country == country)], truth)
    assert_share(rows.shadow_score[rows.fraud] >= 0.5, population(stream, start, shadow=True).tpr(0.5))
    for age in (3 * DAY, stream.maturity):
        known = rows.known_fraud(rows.time + age) & rows.fraud
        assert_share(rows.flagged[known], population(stream, start, known_by=age).tpr(0.5))


def test_the_optimum_is_the_cheapest_threshold():
    truth = population(scenario("threshold-high", days=7))
    cheapest = truth.cost(truth.optimal_threshold())
    assert cheapest == pytest.approx(min(map(truth.cost, np.linspace(0.01, 0.99, 197))), rel=1e-4)


def test_the_flag_rate_triples_by_night_as_by_day():
    tripled, quiet = scenario("tripled-flags"), scenario("quiet")
    for hour in (3, 15):
        span = (tripled.changed_at + hour * HOUR, tripled.changed_at + (hour + 1) * HOUR)
        ratio = population(tripled, *span).flag_rate(0.5) / population(quiet, *span).flag_rate(0.5)
        assert ratio == pytest.approx(3, rel=0.01)


def test_caught_frauds_are_reported_in_hours_and_missed_ones_in_weeks(quiet):
    delay = quiet.reported_at - quiet.time
    missed = delay[quiet.fraud & ~quiet.flagged]
    assert np.median(delay[quiet.fraud & quiet.flagged]) == pytest.approx(4 * HOUR, rel=0.1)
    assert np.median(missed) == pytest.approx(10 * DAY, rel=0.1)
    assert 0.03 < np.mean(missed > 30 * DAY) < 0.09
    disputed = ~quiet.fraud & (quiet.reported_at < DUSK)
    assert 0.005 < disputed.sum() / quiet.fraud.sum() < 0.02
    assert not quiet.known_fraud(DUSK - 1)[disputed].any()


def test_quiet_has_rhythm_noise_and_bursts(quiet):
    hour = quiet.time % DAY // HOUR
    night, day = (hour >= 2) & (hour < 5), (hour >= 14) & (hour < 17)
    assert day.sum() > 5 * night.sum()
    assert quiet.flagged[night].mean() > 2 * quiet.flagged[day].mean()
    frauds = np.bincount((quiet.time - quiet.time[0]) // DAY, quiet.fraud)
    assert 0.17 < frauds.std() / frauds.mean() < 0.32
    _, first, sizes = np.unique(quiet.card[quiet.fraud], return_index=True, return_counts=True)
    assert sizes.mean() == pytest.approx(2, rel=0.05)
    assert sizes.max() >= 15
    assert (
        quiet.cell[quiet.fraud][np.argsort(quiet.card[quiet.fraud])]
        == quiet.cell[quiet.fraud][first].repeat(sizes)
    ).all()


def test_the_seed_decides_everything_and_a_change_leaves_earlier_days_alone():
    one = day_rows(Stream(seed=1), 3)
    assert np.array_equal(one.score, day_rows(scenario("sudden", seed=1), 3).score)
    assert not np.array_equal(one.score[:100], day_rows(Stream(seed=2), 3).score[:100])

"""The advice, against the simulator's truth and against counts made row by row."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from monitor.errors import UserError
from monitor.review import words
from monitor.review.page import written
from monitor.review.review import review
from monitor.simulator.population import population
from monitor.simulator.scenarios import scenario
from monitor.simulator.stream import Change
from monitor.times import DAY, HOUR, WEEK
from tests.support.reviews import QUICK, cost_of, known_rows, review_of, reviewed, simulated

BUSY = {"per_day": 20_000, "days": 15, "maturity": DAY, "missed_delay": 4 * HOUR, "caught_delay": HOUR}
SMALL = {"per_day": 1500, "fraud_rate": 0.03}


def page_of(made):
    return written(made, "html").decode().partition('<script type="application/json"')[0]


@pytest.mark.parametrize(
    ("name", "verdict"), [("threshold-high", "lower"), ("quiet", "hold"), ("threshold-low", "raise")]
)
def test_with_200_frauds_a_day_the_advice_is_within_two_percent_of_the_optimum(name, verdict):
    stream, made = reviewed(name, **BUSY)
    said, basis = made.as_json(), made.findings.basis
    truth = population(stream, basis.first, basis.last)
    assert (said["verdict"], said["deployed_threshold"]) == (verdict, stream.threshold)
    assert truth.cost(said["recommended_threshold"]) <= 1.02 * truth.cost(truth.optimal_threshold())
    saving = truth.weekly_cost(stream.threshold) - truth.weekly_cost(said["recommended_threshold"])
    assert said["weekly_saving"]["low"] <= saving <= said["weekly_saving"]["high"]
    assert (said["weekly_saving"]["low"] > 0) == (verdict != "hold")


@pytest.fixture(scope="module")
def high():
    stream = scenario("threshold-high", **QUICK)
    with simulated(stream) as engine:
        yield stream, engine, engine.snapshot()


def with_settings(high, **sections):
    _, engine, snapshot = high
    with engine.ledger.reader() as reader:
        config = reader.config
        changed = {
            name: value and getattr(config, name).model_copy(update=value) for name, value in sections.items()
        }
        reader.config = config.model_copy(update=changed)
        return review(reader, snapshot)


def test_the_candidates_and_the_auc_are_exact(high):
    stream, engine, _ = high
    said = review_of(engine).as_json()
    assert (said["basis"]["start"], said["basis"]["end"]) == ("2023-01-02T00:00:00Z", "2023-01-23T00:00:00Z")
    score, amount, fraud = known_rows(stream, stream.start, stream.at(21), stream.end)
    assert said["metrics"]["auc"]["value"] == pytest.approx(roc_auc_score(fraud, score), abs=1e-12)
    assert len(said["candidates"]) >= 6
    for candidate in said["candidates"]:
        threshold = candidate["threshold"]
        more = (score >= threshold).astype(int) - (score >= 0.9)
        assert candidate["weekly_change"] == pytest.approx(
            {
                "flags": more.sum() / 3,
                "frauds_caught": more[fraud].sum() / 3,
                "false_alarms": more[~fraud].sum() / 3,
                "fraud_money": (more * amount)[fraud].sum() / 3,
                "cost": (cost_of(score, amount, fraud, threshold) - cost_of(score, amount, fraud, 0.9)) / 3,
            }
        )


def test_each_half_of_the_days_is_priced_at_the_threshold_that_the_other_half_chose(high):
    stream, engine, _ = high
    made = review_of(engine)
    days = [known_rows(stream, stream.at(day), stream.at(day + 1), stream.end) for day in range(21)]
    halves = [[np.concatenate(column) for column in zip(*days[side::2], strict=True)] for side in (0, 1)]
    saving = 0
    for chooser, priced in (halves, halves[::-1]):
        choice = min(made.findings.ladder.thresholds, key=lambda threshold: cost_of(*chooser, threshold))
        saving += cost_of(*priced, 0.9) - cost_of(*priced, choice)
    assert made.advice.advised.weekly_saving.value == pytest.approx(saving / 3)


@pytest.mark.parametrize("limit", [{"max_flags_per_day": 45}, {"max_fpr": 0.001}])
def test_the_advice_keeps_within_the_limits(high, limit):
    stream, made = high[0], with_settings(high, review=limit)
    score, _, fraud = known_rows(stream, stream.start, stream.at(21), stream.end)
    flagged = score >= made.advice.advised.threshold
    reached = {"max_flags_per_day": flagged.sum() / 21, "max_fpr": flagged[~fraud].mean()}
    [(name, most)] = limit.items()
    assert made.advice.verdict == "lower" and 0.5 * most < reached[name] <= most
    assert any("beyond your limit" in note for note in words.notes(made))


def test_a_threshold_that_is_over_a_limit_is_raised_although_that_costs_more(high):
    made = with_settings(high, review={"max_flags_per_day": 20})
    assert made.advice.verdict == "raise" and made.advice.advised.weekly_saving.high < 0
    assert "over your limit of 20 flags a day" in words.sentence(made) and "more a week" in words.sentence(
        made
    )


def test_without_costs_there_are_candidates_but_no_advice(high):
    made = with_settings(high, costs=None)
    said = made.as_json()
    assert (said["verdict"], said["recommended_threshold"], said["weekly_saving"]) == (
        "insufficient_evidence",
        None,
        None,
    )
    assert all(each["weekly_change"]["cost"] is None and each["tpr"] for each in said["candidates"])
    assert "no costs are configured" in page_of(made)


def test_stored_state_can_be_reviewed_as_of_an_earlier_time(high):
    stream, engine, _ = high
    made = review_of(engine, until=stream.at(21))
    _, _, fraud = known_rows(stream, stream.start, stream.at(14), stream.at(21))
    assert (made.findings.basis.last, made.findings.frauds) == (stream.at(14), fraud.sum())

    young = review_of(engine, until=stream.at(3))
    assert young.advice.verdict == "insufficient_evidence" and "2023-01-09" in page_of(young)
    with pytest.raises(UserError, match="nothing to review"):
        review_of(engine, until=stream.start - DAY)
    with pytest.raises(UserError, match="Choose one of: v1"):
        review_of(engine, model="v9")


@pytest.mark.parametrize("name", ["blocking", "blocking-undeclared"])
def test_under_blocking_lowering_is_priced_and_raising_is_not(name):
    _, made = reviewed(name, threshold=0.9, **SMALL)
    assert made.advice.verdict == "lower"
    for candidate in made.findings.candidates:
        assert (candidate.change.cost is None) == (candidate.threshold > 0.9)
    assert "tpr" in made.findings.figures.withheld
    assert "raising it cannot" in page_of(made)
    assert ("seem to be declined" in page_of(made)) == (name == "blocking-undeclared")


@pytest.mark.parametrize("name", ["blocking", "blocking-undeclared"])
def test_declined_payments_are_never_taken_for_false_alarms(name):
    _, made = reviewed(name, threshold=0.2)
    assert made.advice.verdict != "raise"


def test_with_a_propensity_raising_is_priced():
    stream, made = reviewed("blocking-propensity", threshold=0.1, propensity=0.2)
    truth, move = population(stream, stream.start, stream.at(21)), made.advice.advised
    assert made.advice.verdict == "raise"
    assert (
        move.weekly_saving.low
        < truth.weekly_cost(0.1) - truth.weekly_cost(move.threshold)
        < move.weekly_saving.high
    )


def test_days_that_lack_their_labels_are_left_out():
    stream, made = reviewed("labels-stop", days=35, change_day=24, **SMALL)
    assert stream.at(14) <= made.findings.basis.last < stream.at(24)
    assert "silent since" in page_of(made)


def test_a_changed_threshold_is_the_one_under_review_and_its_effect_is_shown():
    stream, made = reviewed("threshold-change", change_day=7, **SMALL)
    assert made.deployed.threshold == 0.4
    last = made.findings.last_change
    score, amount, fraud = known_rows(stream, last.span.start, stream.at(21), stream.end)
    weeks = (stream.at(21) - last.span.start) / WEEK
    assert weeks == pytest.approx(2, abs=0.01)
    more = cost_of(score, amount, fraud, 0.4) - cost_of(score, amount, fraud, 0.5)
    assert last.effect.cost == pytest.approx(more / weeks)
    assert "moved from 0.5 to 0.4" in page_of(made)


def test_a_new_model_waits_for_mature_weeks_of_its_own():
    _, made = reviewed("worse-model", change_day=24, **SMALL)
    assert (made.model, made.advice.verdict) == ("v2", "insufficient_evidence")
    assert "model v2 replaced v1" in page_of(made)


def test_the_live_model_is_reviewed_with_its_shadow_beside_it():
    _, made = reviewed("shadow", **SMALL)
    assert [(row.name, row.role) for row in made.findings.models] == [
        ("v1", "live"),
        ("challenger", "shadow"),
    ]
    assert made.findings.comparisons[0].result.difference.low > 0
    assert "better than" in page_of(made)


def test_the_segment_that_misses_fraud_comes_first():
    stream = replace(
        scenario("quiet", **QUICK | SMALL), change=Change(new_pattern=0.7, country="IT"), change_day=0
    )
    with simulated(stream, segments=["country"]) as engine:
        segments = review_of(engine).findings.segments
    assert [(each.value, each.faults) for each in segments if each.faults] == [("IT", ["catches less fraud"])]
    assert segments[0].value == "IT"


def test_a_stream_of_two_days_is_scaled_up_to_a_week():
    stream, made = reviewed("threshold-high", **BUSY | {"days": 3})
    assert made.findings.basis.weekly == 3.5 and made.advice.verdict == "lower"
    assert "Only 2 days are mature" in page_of(made)
    assert made.findings.transactions == len(known_rows(stream, stream.start, stream.at(2), stream.end)[0])

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from monitor.service import opened
from monitor.simulator.scenarios import config_for, scenario
from monitor.simulator.source import SimulatedSource
from monitor.simulator.stream import Change
from monitor.times import DAY, HOUR, WEEK, to_datetime
from monitor.windows.weeks import Weeks
from tests.support.events import Monitor, configured, label, score
from tests.support.reviews import QUICK, cost_of, known_rows, simulated

SMALL = QUICK | {"per_day": 1000, "fraud_rate": 0.05}


def test_weeks_match_the_rows_after_those_have_expired_and_however_often_they_were_read():
    wednesday = scenario("quiet").start + 2 * DAY
    stream = scenario("threshold-high", **SMALL | {"days": 45, "start": wednesday})
    config, now = config_for(stream, segments=[], retention="20d"), stream.at(43.6)
    with opened(config, None) as engine:
        for batch in engine.consume(SimulatedSource(stream, config, step=5 * DAY + HOUR, until=now)):
            engine.weeks.daily(batch.now)
        weeks = engine.snapshot().weeks
        assert engine.ledger.notes.expired_through > weeks[2].end
        afresh = Weeks(engine.ledger).latest(now)

    assert [week.figures.metrics["flag_rate"] for week in weeks] == [
        w.figures.metrics["flag_rate"] for w in afresh
    ]
    assert [to_datetime(week.start).strftime("%a %H:%M") for week in weeks] == ["Mon 00:00"] * 7
    assert [week.partial for week in weeks] == [True, *[False] * 5, True]
    assert [week.mature for week in weeks] == [*[True] * 5, False, False]
    for week in weeks:
        score, amount, fraud = known_rows(stream, week.start, min(week.end, now), now)
        assert (week.transactions, week.deployed_threshold) == (len(score), 0.9)
        metrics = week.figures.metrics
        if not week.mature:
            assert set(metrics) == {"flag_rate"} and week.gap_cost is None
            assert "until 2023-0" in week.figures.withheld["tpr"].text
        elif week.start >= weeks[3].start:  # older weeks miss the reversals that came after retention
            least = min(cost_of(score, amount, fraud, cut) for cut in score[fraud])
            assert metrics["tpr"].value == pytest.approx(np.mean(score[fraud] >= 0.9))
            assert metrics["auc"].value == pytest.approx(roc_auc_score(fraud, score), abs=2e-4)
            assert week.gap_cost.value == pytest.approx(cost_of(score, amount, fraud, 0.9) - least, rel=0.01)
            assert metrics["optimal_threshold"].low < metrics["optimal_threshold"].value < 0.9
        else:
            assert metrics["true_positives"].value == pytest.approx(np.sum(fraud & (score >= 0.9)), abs=3)


def test_a_gap_in_the_labels_withholds_the_weeks_that_it_would_flatter():
    stream = scenario("labels-stop", **SMALL | {"days": 49, "change_day": 22, "recovery_day": 27})
    with simulated(stream) as engine:
        weeks = {(week.start - stream.start) // WEEK: week for week in engine.snapshot().weeks}
    assert weeks[3].figures.withheld["tpr"].code == "label_gap"
    assert weeks[3].gap_cost is None and "flag_rate" in weeks[3].figures.metrics
    assert "tpr" in weeks[0].figures.metrics and "tpr" in weeks[5].figures.metrics


def test_each_model_has_its_own_weeks_and_each_week_its_own_threshold():
    stream = replace(scenario("shadow", **SMALL), change=Change(threshold=0.4), change_day=15)
    with simulated(stream) as engine:
        weeks = engine.snapshot().weeks
    assert [week.deployed_threshold for week in weeks if week.model == "v1"] == [0.5, 0.5, 0.4, 0.4]
    ours, theirs = (
        [w.figures.metrics["auc"].value for w in weeks if w.model == m and w.mature]
        for m in ("v1", "challenger")
    )
    assert len(ours) == len(theirs) == 3 and np.mean(theirs) > np.mean(ours)


def test_weeks_that_expired_before_an_export_of_labels_came_do_not_read_as_free_of_fraud(tmp_path):
    monitor = Monitor(tmp_path, configured(retention="20d"))
    for day in range(40):
        scores = (
            score(f"{day}-{n}", day * DAY + n * HOUR // 2 + 1, 0.9 if n % 4 == 0 else n / 100)
            for n in range(48)
        )
        monitor.send(*scores, now=(day + 1) * DAY)
    monitor.send(*(label(f"{day}-{n}", 40 * DAY) for day in range(40) for n in range(0, 48, 4)), now=41 * DAY)
    weeks = [week.figures for week in monitor.engine.snapshot().weeks if week.mature]
    assert [week.withheld["tpr"].code for week in weeks[:3]] == ["expired"] * 3
    assert {week.metrics["precision"].value for week in weeks if "precision" in week.metrics} == {1}

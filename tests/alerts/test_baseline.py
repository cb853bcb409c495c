"""Baselines, recoveries and restarts, on short streams whose labels mature in ten days."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from monitor.alerts.decay.detector import Decay
from monitor.alerts.decay.gauges import GAUGES
from monitor.engine import Engine
from monitor.events.schema import LABELS, Label
from monitor.ledger.ledger import Ledger
from monitor.simulator.population import population
from monitor.simulator.rows import all_rows
from monitor.simulator.scenarios import config_for
from monitor.simulator.source import SimulatedSource
from monitor.simulator.stream import Change, Stream
from monitor.sources.source import Reading
from monitor.times import DAY, HOUR, MINUTE
from tests.support.data_alerts import alerts_of, consume, days, only

QUIET = Stream(days=36, per_day=3000, fraud_rate=0.05, missed_delay=3 * DAY, maturity=10 * DAY, change_day=26)
DROP = replace(QUIET, change=Change(new_pattern=0.5))
RECALL = only("RecallDrop", baseline="14d")


def snapshot_of(folder, stream, until=None, **sections):
    alerts_of(folder, stream, until=until, **sections)
    with closing(Ledger(folder, config_for(stream, **{"segments": []} | sections))) as ledger:
        return Engine(ledger).snapshot()


def waiting(snapshot):
    return {it.name: it.reason for it in snapshot.waiting}


def test_batching_and_restarts_change_nothing(tmp_path):
    stream = replace(DROP, days=42, change=Change(new_pattern=0.5, score_shift=0.7), recovery_day=33)
    settings = {"segments": ["channel"], "alerts": only(*Decay.names, "ScoreDrift", baseline="14d")}
    whole = alerts_of(tmp_path / "whole", stream, **settings)
    assert {"AucDrop", "FalsePositiveRise", "ScoreDrift"} <= {it.name for it in whole if it.resolved_at}

    for day in (13.9, 20, 27.3, 30, 35.5, 42):
        pieces = alerts_of(tmp_path / "pieces", stream, step=61 * HOUR, until=stream.at(day), **settings)
    assert pieces == whole


def test_a_drop_fires_once_and_resolves_once(tmp_path):
    stream = replace(DROP, days=60, recovery_day=36)
    [alert] = alerts_of(tmp_path, stream, alerts=RECALL)
    fired, resolved = days(stream, alert)
    assert 26 < fired <= 31 and 36 < resolved <= 48
    baseline = population(stream, end=stream.at(14), known_by=stream.maturity).tpr(0.5)
    stated = float(alert.summary.split("against ")[1].split("%")[0]) / 100
    assert stated == pytest.approx(baseline, abs=0.04)
    assert "more missed frauds a week, costing about" in alert.summary


def test_it_does_not_wait_for_the_baseline_to_mature(tmp_path):
    stream = replace(DROP, days=28, missed_delay=10 * DAY, maturity=30 * DAY, change_day=16)
    [alert] = alerts_of(tmp_path, stream, alerts=RECALL)
    assert "leave out frauds that take over" in alert.summary


def test_a_stopped_feed_does_not_resolve_an_alert(tmp_path):
    stream = replace(DROP, days=75)

    def stop(batch):
        return {"labels": batch.labels.filter(batch.labels["time"].to_numpy() < stream.at(34))}

    [alert] = alerts_of(tmp_path, stream, tamper=stop, alerts=RECALL)
    assert alert.resolved_at is None
    assert "has been silent since" in waiting(snapshot_of(tmp_path, stream, alerts=RECALL))["RecallDrop"]


def test_labels_that_reach_a_mature_baseline_after_all_count_in_it(tmp_path):
    stream, hidden, withheld = replace(QUIET, days=50), [], []

    def hold_back(batch):
        """Half of the baseline's missed frauds, which flatters its recall, until day 36."""
        early = batch.scores.filter(batch.scores["time"].to_numpy() < stream.at(14))
        hidden.extend(early["id_high"].filter(early["score"].to_numpy() < 0.5).to_pylist()[::2])
        late = np.isin(batch.labels["id_high"].to_numpy(), np.array(hidden, np.uint64))
        withheld.append(batch.labels.filter(late))
        released = [withheld.pop() for _ in range(len(withheld) if batch.now >= stream.at(36) else 0)]
        return {"labels": pa.concat_tables([batch.labels.filter(~late), *released])}

    config = config_for(stream, segments=[], alerts=RECALL)
    with closing(Ledger(tmp_path, config)) as ledger:
        engine = Engine(ledger)
        for batch in SimulatedSource(stream, config, 2 * DAY).batches({}):
            engine.cycle(replace(batch, **hold_back(batch)))
        [alert] = engine.alerts.all()
    fired, resolved = days(stream, alert)
    assert fired < 34 < resolved


def test_a_label_gap_stays_out_of_the_baseline(tmp_path):
    stream = replace(QUIET, days=40, labels_from_day=10)
    snapshot = snapshot_of(tmp_path, stream, alerts=only(*GAUGES, baseline="14d"))
    [baseline] = snapshot.baselines
    assert snapshot.alerts == []
    assert stream.at(8) <= baseline.start <= stream.at(11)
    assert baseline.end - baseline.start == 14 * DAY


def test_pinned_dates_clear_the_alert_that_they_explain(tmp_path):
    stream = replace(DROP, days=56)
    [alert] = alerts_of(tmp_path, stream, until=stream.at(42.5), alerts=RECALL)
    assert alert.resolved_at is None

    pinned = only("RecallDrop", baseline={"start": "2023-01-29", "end": "2023-02-11"})
    with closing(Ledger(tmp_path, config_for(stream, segments=[], alerts=pinned))) as ledger:
        assert Engine(ledger).watch(Reading(), stream.at(42.5))
    snapshot = snapshot_of(tmp_path, stream, alerts=pinned)
    assert [days(stream, it)[1] for it in snapshot.alerts] == [42.5]
    truth = population(stream, stream.at(27), stream.at(41), known_by=stream.maturity).tpr(0.5)
    assert snapshot.baselines[0].figures.metrics["tpr"].value == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("threshold", [0.2, 0.9])
def test_the_baseline_is_read_at_a_new_threshold(tmp_path, threshold):
    stream = replace(QUIET, seed=1, days=40, change=Change(threshold=threshold))
    snapshot = snapshot_of(tmp_path, stream, segments=["channel"], alerts=only(*GAUGES, baseline="14d"))
    assert snapshot.alerts == snapshot.waiting == []
    rows = all_rows(stream).between(stream.start, stream.at(14))
    frauds = rows.where(rows.known_fraud(rows.time + stream.maturity))
    recall = snapshot.baselines[0].figures.metrics["tpr"].value
    assert recall == pytest.approx(np.mean(frauds.score >= threshold), abs=0.002)


def test_a_change_of_threshold_does_not_hide_a_drop(tmp_path):
    [alert] = alerts_of(tmp_path, replace(DROP, change=Change(new_pattern=0.5, threshold=0.4)), alerts=RECALL)
    assert "the threshold of v1 moved from 0.5 to 0.4" in alert.summary


def test_raising_the_threshold_of_declines_starts_a_new_baseline(tmp_path):
    stream = replace(QUIET, blocking="declared", change=Change(threshold=0.9))
    snapshot = snapshot_of(tmp_path, stream, alerts=only("MissedFraudRise", baseline="14d"))
    assert snapshot.alerts == []
    assert waiting(snapshot) == {"MissedFraudRise": "the baseline is not complete until 2023-02-11"}


def test_under_blocking_missed_fraud_still_alerts_and_the_rest_say_why_not(tmp_path):
    stream = replace(DROP, blocking="declared")
    snapshot = snapshot_of(tmp_path, stream, alerts=only(*GAUGES, baseline="14d"))
    assert [alert.name for alert in snapshot.alerts] == ["MissedFraudRise"]
    assert waiting(snapshot).keys() == GAUGES.keys() - {"MissedFraudRise"}
    assert all("propensity" in reason for reason in waiting(snapshot).values())


def test_a_propensity_brings_recall_back(tmp_path):
    stream = replace(DROP, days=42, blocking="declared", propensity=0.2)
    assert [alert.name for alert in alerts_of(tmp_path, stream, alerts=RECALL)] == ["RecallDrop"]


def test_a_release_before_the_baseline_is_complete_is_held_to_what_there_is(tmp_path):
    stream = replace(QUIET, days=24, change_day=12.5, change=Change(released_skill=0.5))
    [alert] = alerts_of(tmp_path, stream, alerts=only("RecallDrop"))
    assert alert.model == "v2"
    assert "in the baseline of v1 (2023-01-02 to 2023-01-13)" in alert.summary


def test_a_maturity_of_hours(tmp_path):
    stream = replace(DROP, days=30, caught_delay=10 * MINUTE, missed_delay=HOUR, maturity=6 * HOUR)
    [alert] = alerts_of(tmp_path, stream, alerts=RECALL)
    assert 26 < days(stream, alert)[0] <= 28


def test_a_model_inverted_from_the_start_pages_without_a_baseline(tmp_path):
    stream = replace(QUIET, days=16, change_day=0, recovery_day=8, change=Change(inverted=True))
    [alert] = alerts_of(tmp_path, stream, alerts=only("ModelInverted"))
    fired, resolved = days(stream, alert)
    assert alert.severity == "page" and fired <= 4 and 8 < resolved <= 11


@pytest.mark.parametrize("unlabelled", ["legit", "unknown"])
def test_labels_in_a_column_of_the_scores(tmp_path, unlabelled):
    rows, done = all_rows(DROP), [0]

    def in_column(batch):
        fraud = rows.fraud[done[0] : done[0] + len(batch.scores)]
        done[0] += len(fraud)
        reviewed = np.arange(len(fraud)) % 2 == 0 if unlabelled == "unknown" else False
        label = np.where(fraud, Label.FRAUD, np.where(reviewed, Label.LEGIT, Label.NONE)).astype(np.uint8)
        place = batch.scores.schema.get_field_index("label")
        return {
            "scores": batch.scores.set_column(place, "label", pa.array(label)),
            "labels": LABELS.empty_table(),
        }

    labels = {"maturity": "10d", "unlabelled": unlabelled, "feeds": []}
    config = config_for(DROP, labels=labels, segments=[], alerts=only(*GAUGES, baseline="14d"), costs=None)
    with closing(Ledger(tmp_path, config)) as ledger:
        engine = Engine(ledger)
        batches = SimulatedSource(DROP, config_for(DROP, segments=[])).batches({})
        consume(engine, (replace(batch, **in_column(batch)) for batch in batches))
        snapshot = engine.snapshot()
    assert sorted(alert.name for alert in snapshot.alerts) == ["AucDrop", "MissedFraudRise", "RecallDrop"]
    assert all(26 < days(DROP, alert)[0] <= 31 for alert in snapshot.alerts)
    assert waiting(snapshot) == {"CostRise": "no costs are configured"}


def test_a_stale_threshold_resolves_when_it_is_moved(tmp_path):
    stream = replace(QUIET, days=29, threshold=0.97, change=Change(threshold=0.35))
    [alert] = alerts_of(tmp_path, stream, alerts=only("ThresholdStale"))
    assert days(stream, alert) == (17, 27)


def test_scores_that_move_in_one_segment_name_it(tmp_path):
    def shift_italy(batch):
        scores = batch.scores
        moved = (scores["segment:country"].to_numpy() == "IT") & (
            scores["time"].to_numpy() > QUIET.changed_at
        )
        score = np.where(moved, scores["score"].to_numpy() ** 0.6, scores["score"].to_numpy())
        return {"scores": scores.set_column(scores.schema.get_field_index("score"), "score", pa.array(score))}

    settings = {"segments": ["country", "channel"], "alerts": only("ScoreDrift", baseline="14d")}
    [alert] = alerts_of(tmp_path, QUIET, tamper=shift_italy, **settings)
    assert alert.segment == {"country": "IT"}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "stream",
    [
        replace(QUIET, per_day=2),
        replace(QUIET, per_day=200, fraud_rate=0),
        replace(QUIET, per_day=200, change_day=3, recovery_day=20, change=Change(scores_stop=True)),
    ],
    ids=["a trickle", "no fraud", "no scores on the pinned dates"],
)
def test_a_baseline_with_nothing_in_it_says_so(tmp_path, stream):
    alerts = only(*Decay.names, "ScoreDrift", baseline={"start": "2023-01-09", "end": "2023-01-15"})
    snapshot = snapshot_of(tmp_path, stream, segments=["country"], alerts=alerts)
    assert snapshot.alerts == []
    assert waiting(snapshot).keys() >= GAUGES.keys()


def test_a_rollback_closes_the_alert_of_the_bad_release(tmp_path):
    stream = replace(QUIET, days=42, recovery_day=34, change=Change(released_skill=0.5))
    [alert] = alerts_of(tmp_path, stream, alerts=RECALL)
    assert alert.model == "v2"
    assert 34 < days(stream, alert)[1] < 34.2


def test_one_drained_card_is_no_drift_of_scores(tmp_path):
    stream = Stream(days=20, per_day=250, change_day=17)

    def drain(batch):
        score, time = (batch.scores[name].to_numpy().copy() for name in ("score", "time"))
        score[np.flatnonzero(time > stream.changed_at)[:35]] = 0.99
        place = batch.scores.schema.get_field_index("score")
        return {"scores": batch.scores.set_column(place, "score", pa.array(score))}

    assert alerts_of(tmp_path, stream, tamper=drain, alerts=only("ScoreDrift", baseline="14d")) == []

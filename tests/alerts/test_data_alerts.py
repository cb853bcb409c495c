"""The data alerts that event time decides."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from monitor.alerts.catalogue import ALERTS
from monitor.simulator.stream import Change, Stream
from monitor.times import DAY, HOUR, MINUTE
from tests.support.data_alerts import alerts_of, days, only
from tests.support.events import START, Monitor, configured, label, score

DATA = only(*(name for name, kind in ALERTS.items() if kind.kind == "data"))
STREAM = Stream(days=40, per_day=2000, fraud_rate=0.05, missed_delay=2 * DAY, maturity=6 * DAY, change_day=22)


def data_alerts(folder, stream, **options):
    return alerts_of(folder, stream, **{"alerts": DATA} | options)


def changed(recovery_day=None, **change):
    return replace(STREAM, change=Change(**change), recovery_day=recovery_day)


def garbled_ids(start, end):
    def tamper(batch):
        times = batch.labels["time"].to_numpy()
        wrong = batch.labels["id_low"].to_numpy() ^ ((times >= start) & (times < end)).astype(np.uint64)
        return {"labels": batch.labels.set_column(1, "id_low", [wrong])}

    return tamper


@pytest.mark.parametrize(
    "stream",
    [
        STREAM,
        changed(traffic_factor=10, recovery_day=25),
        changed(traffic_factor=0.1),
        changed(delay_factor=0.5),
        changed(inverted=True),
        replace(STREAM, scores_from_day=10),
        replace(STREAM, labels_from_day=4),
        replace(STREAM, two_feeds=True, weekday_chargebacks=True),
        replace(STREAM, blocking="declared", propensity=0.2),
    ],
)
def test_sound_feeds_raise_nothing(tmp_path, stream):
    assert data_alerts(tmp_path, stream) == []


# The stream, what is done to it, its one alert and subject, and between which days it fires and resolves.
INCIDENTS = {
    "scores": (changed(26, scores_stop=True), None, ("ScoresStopped", ""), (22, 22.3), (26, 26.05)),
    "labels": (changed(28, labels_stop=True), None, ("LabelsStopped", "labels"), (22, 23), (28, 28.3)),
    "one feed": (
        replace(changed(30, labels_stop=True), two_feeds=True),
        None,
        ("LabelsStopped", "chargebacks"),
        (22, 25),
        (30, 30.6),
    ),
    "ids": (
        STREAM,
        garbled_ids(STREAM.at(22), STREAM.at(28)),
        ("LabelsUnmatched", "labels"),
        (22, 23),
        (28, 31),
    ),
}


@pytest.mark.parametrize("incident", INCIDENTS)
def test_an_incident_fires_once_and_resolves_once_whatever_the_batches_and_restarts(tmp_path, incident):
    stream, tamper, expected, *bounds = INCIDENTS[incident]
    [alert] = data_alerts(tmp_path / "once", stream, tamper=tamper)
    assert (alert.name, alert.subject) == expected
    for day, (earliest, latest) in zip(days(stream, alert), bounds, strict=True):
        assert earliest < day < latest
    for day in (22.1, 24, 28.01):
        data_alerts(tmp_path / "restarted", stream, tamper=tamper, until=stream.at(day))
    assert data_alerts(tmp_path / "restarted", stream, tamper=tamper, step=107 * HOUR) == [alert]


def test_a_shop_that_closes_every_night_pages_only_on_the_first(tmp_path):
    def closed(batch):
        return {
            name: rows.filter(pa.array(rows["time"].to_numpy() % DAY < 18 * HOUR))
            for name, rows in [("scores", batch.scores)]
        }

    [alert] = data_alerts(
        tmp_path, replace(STREAM, per_day=5000, days=25), tamper=closed, alerts=only("ScoresStopped")
    )
    assert days(STREAM, alert)[1] < 1.1


def test_a_maturity_that_is_too_short_is_told_with_a_better_one(tmp_path):
    [alert] = data_alerts(tmp_path, replace(STREAM, maturity=2 * DAY))
    assert (alert.name, alert.resolved_at) == ("LabelsLate", None)
    assert "missed frauds" in alert.summary
    assert "Raise it to" in alert.summary


def test_a_longer_maturity_resolves_it(tmp_path):
    data_alerts(tmp_path, replace(STREAM, maturity=2 * DAY), until=STREAM.at(20))
    [alert] = data_alerts(tmp_path, replace(STREAM, maturity=8 * DAY))
    assert days(STREAM, alert)[1] >= 20


@pytest.mark.parametrize(
    ("blocking", "mend"), [("declared", "`propensity`"), ("undeclared", "send `blocked`")]
)
def test_blocking_hides_outcomes_until_it_ends(tmp_path, blocking, mend):
    stream = replace(STREAM, blocking=blocking)
    [alert] = data_alerts(tmp_path, stream, until=STREAM.at(25))
    assert (alert.name, alert.model, alert.resolved_at) == ("OutcomesUnknown", "v1", None)
    assert mend in alert.summary
    [alert] = data_alerts(tmp_path, STREAM)
    assert 25 < days(STREAM, alert)[1] <= 36


def test_lost_confirmations_do_not_pass_for_blocking(tmp_path):
    def lose(batch):
        lost = (batch.labels["feed"].to_numpy() == "confirmations") & (
            batch.labels["time"].to_numpy() > STREAM.at(20)
        )
        return {"labels": batch.labels.filter(pa.array(~lost))}

    alerts = data_alerts(tmp_path, replace(STREAM, two_feeds=True), tamper=lose)
    assert [(alert.name, alert.subject) for alert in alerts] == [("LabelsStopped", "confirmations")]


def rejects_after(monitor, hour, every):
    """An hour of a score each five seconds, of which one in `every` is out of range."""
    scores = (
        score(f"{hour}-{n}", hour * HOUR + n * HOUR // 720, 0.1 if (n + 1) % every else 7) for n in range(720)
    )
    monitor.send(*scores)
    return [(alert.subject, alert.resolved_at is None) for alert in monitor.engine.alerts.all()]


def test_rejects_fire_above_the_limit_and_resolve_well_below_it(tmp_path):
    monitor = Monitor(tmp_path, configured(alerts=only("RejectsHigh")))
    assert rejects_after(monitor, 0, 25) == rejects_after(monitor, 1, 25) == []
    assert rejects_after(monitor, 2, 5) == [("scores", True)]
    assert "score_out_of_range: the score is outside `scores.range`" in monitor.engine.alerts.all()[0].summary
    monitor.restart()
    assert rejects_after(monitor, 3, 25) == rejects_after(monitor, 4, 25) == [("scores", True)]
    rejects_after(monitor, 5, 1000)
    assert rejects_after(monitor, 6, 1000) == [("scores", False)]


def test_rejects_in_a_file_of_yesterdays_labels_count(tmp_path):
    monitor = Monitor(tmp_path, configured(alerts=only("RejectsHigh")))
    monitor.send(*(score(number, number * 10 * MINUTE) for number in range(288)), now=2 * DAY)
    monitor.send(*(label(number, DAY + number, "maybe" if number % 2 else True) for number in range(100)))
    monitor.send(now=2 * DAY + HOUR)
    [alert] = monitor.engine.alerts.all()
    assert (alert.subject, alert.started_at) == ("labels", START + 2 * DAY)

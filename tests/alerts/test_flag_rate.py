from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from monitor.simulator.scenarios import scenario
from monitor.simulator.stream import Change, Stream
from monitor.times import DAY, HOUR, MINUTE, to_datetime
from tests.support.data_alerts import alerts_of, days, only
from tests.support.events import START, Monitor, configured, score

# With a tenth of the transactions flagged, a small stream has the flags of one of 40,000 a day.
SHORT = Stream(days=10, per_day=5000, fraud_rate=0.04, threshold=0.17, change_day=6.5, maturity=5 * DAY)
ALERTS = only("FlagRateShift", baseline="4d")
TRIPLED = replace(SHORT, change=Change(flag_factor=3))


def flag_alerts(folder, stream, **options):
    return alerts_of(folder, stream, **{"alerts": ALERTS} | options)


def rescored(chosen, value):
    """Gives that score to the rows that `chosen(times, batch)` picks."""

    def tamper(batch):
        scores = np.where(chosen(batch.scores["time"].to_numpy(), batch), value, batch.scores["score"])
        return {
            "scores": batch.scores.set_column(batch.scores.column_names.index("score"), "score", [scores])
        }

    return tamper


def test_a_tripled_rate_pages_within_15_minutes_at_ten_a_second_with_no_labels(tmp_path):
    stream = scenario("tripled-flags", days=2, per_day=864_000, change_day=1.375, labels_from_day=9)
    until = stream.changed_at + 16 * MINUTE
    [alert] = flag_alerts(tmp_path, stream, until=until, alerts=only("FlagRateShift", baseline="1d"))
    assert (alert.severity, alert.model) == ("page", "v1")
    assert stream.changed_at < alert.started_at <= stream.changed_at + 15 * MINUTE
    assert "is usual at this time of the week" in alert.summary
    assert "more flags an hour, on payments worth" in alert.summary


@pytest.mark.parametrize("change", [Change(flag_factor=3), Change(score_shift=-4), Change(inverted=True)])
def test_an_incident_fires_once_and_resolves_once(tmp_path, change):
    stream = replace(SHORT, change=change, recovery_day=8.5)
    [alert] = flag_alerts(tmp_path, stream)
    fired, resolved = days(stream, alert)
    assert 6.5 < fired < 6.75
    assert 8.5 < resolved < 9.5


def test_batching_and_restarts_change_nothing(tmp_path):
    stream = replace(TRIPLED, recovery_day=8.5)
    for day in (3.9, 6.51, 7.2):
        flag_alerts(tmp_path / "restarted", stream, until=stream.at(day))
    assert flag_alerts(tmp_path / "restarted", stream, step=7 * HOUR) == flag_alerts(
        tmp_path / "once", stream
    )


@pytest.mark.parametrize(
    "change",
    [Change(traffic_factor=10), Change(traffic_factor=0.1), Change(threshold=0.9), Change(threshold=0.06)],
)
def test_traffic_and_a_deliberate_threshold_are_no_shift(tmp_path, change):
    assert flag_alerts(tmp_path, replace(SHORT, change=change)) == []


def test_after_a_change_of_threshold_the_baseline_is_read_at_the_new_one(tmp_path):
    stream = replace(SHORT, change=Change(threshold=0.3), change_day=5)
    below_old_and_new = rescored(lambda times, _: (times > stream.at(6)) & (times % 5000 == 0), 0.2)
    assert flag_alerts(tmp_path / "below", stream, tamper=below_old_and_new) == []
    above = rescored(lambda times, _: (times > stream.at(6)) & (times % 5000 == 0), 0.4)
    [alert] = flag_alerts(tmp_path / "above", stream, tamper=above)
    assert "scored 0.3 or more" in alert.summary


def test_a_release_is_held_to_the_model_it_replaces_before_it_is_recognised(tmp_path):
    stream = replace(SHORT, change=Change(released_skill=1, score_shift=3))
    [alert] = flag_alerts(tmp_path, stream)
    assert (alert.model, alert.severity, alert.resolved_at) == ("v2", "page", None)
    assert alert.started_at < stream.changed_at + HOUR  # the earliest that a new model is recognised
    assert "The usual rate is that of v1" in alert.summary


def test_a_new_shadow_is_not_held_to_the_live_model(tmp_path):
    stream = replace(SHORT, shadow_skill=1, days=8)

    def late_and_wild(batch):
        shadow = np.equal(batch.scores["model"].to_numpy(), "challenger")
        scores = rescored(lambda *_: shadow, 0.99)(batch)["scores"]
        return {"scores": scores.filter(pa.array(~shadow | (scores["time"].to_numpy() > stream.at(5))))}

    assert flag_alerts(tmp_path, stream, tamper=late_and_wild) == []


def test_a_shift_in_one_segment_names_it(tmp_path):
    def italian(times, batch):
        return (times > SHORT.changed_at) & (batch.scores["segment:country"].to_numpy() == "IT")

    [alert] = flag_alerts(tmp_path, SHORT, segments=["country", "channel"], tamper=rescored(italian, 0.9))
    assert alert.segment == {"country": "IT"}


def test_a_nightly_spike_is_rhythm_and_the_same_at_noon_is_not(tmp_path):
    def spikes(times, _):
        return (times % DAY // HOUR == 22) | ((times - SHORT.at(8.5)) // HOUR == 0)

    [alert] = flag_alerts(tmp_path, SHORT, tamper=rescored(spikes, 0.9))
    assert 8.5 < days(SHORT, alert)[0] < 8.55


def test_a_storm_within_the_baseline_does_not_deafen_it(tmp_path):
    stream = replace(TRIPLED, days=18, change_day=16.5)
    storm = rescored(lambda times, _: (times > stream.at(3)) & (times < stream.at(4.5)), 0.9)
    [alert] = flag_alerts(tmp_path, stream, alerts=only("FlagRateShift", baseline="15d"), tamper=storm)
    assert 16.5 < days(stream, alert)[0] < 17.5


def test_one_cards_burst_at_night_is_no_shift(tmp_path):
    def burst(times, _):
        after = times > SHORT.at(7.1)
        return after & (np.cumsum(after) <= 30)

    assert flag_alerts(tmp_path, SHORT, tamper=rescored(burst, 0.99)) == []


@pytest.mark.parametrize(("first", "last", "cleared"), [(7, 8, True), (1, 4, False)])
def test_pinned_dates_clear_the_alert_that_they_explain(tmp_path, first, last, cleared):
    stream, settings = replace(TRIPLED, days=13), {"windows": ["1d"], "retention": "6d"}
    flag_alerts(tmp_path, stream, until=stream.at(11), step=DAY, **settings)
    pinned = {"start": to_datetime(stream.at(first)).date(), "end": to_datetime(stream.at(last)).date()}
    [alert] = flag_alerts(tmp_path, stream, alerts=only("FlagRateShift", baseline=pinned), **settings)
    assert (alert.resolved_at is not None) == cleared


@pytest.mark.parametrize("strays", [[], [score("in 1970", DAY - START)]])
def test_it_says_until_when_it_is_learning(tmp_path, strays):
    monitor = Monitor(tmp_path, configured(alerts=only("FlagRateShift")))
    monitor.send(*strays)
    monitor.send(*(score(-number, number * MINUTE) for number in range(10)))
    monitor.send(*(score(number, number * MINUTE) for number in range(200)))
    [waiting] = monitor.engine.alerts.waiting()
    assert waiting.reason == "it is learning the usual flag rate until 2022-01-22"

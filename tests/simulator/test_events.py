import numpy as np
import pytest

from monitor.simulator.events import Events, all_events, daily_events, times_of
from monitor.simulator.rows import all_rows
from monitor.simulator.scenarios import SCENARIOS, scenario
from monitor.times import HOUR

SMALL = {"days": 20, "change_day": 10, "per_day": 1000, "fraud_rate": 0.1}


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("per_day", [1, 500])
def test_events_come_in_time_order_within_the_stream(name, per_day):
    stream = scenario(name, days=4, change_day=2, per_day=per_day, label_days=1)
    events = all_events(stream)
    for table in (events.scores, events.labels):
        assert (np.diff([stream.start, *times_of(table), stream.end - 1]) >= 0).all()


def test_the_newest_labels_are_the_truth_as_known_at_the_end():
    stream = scenario("quiet", **SMALL, reversals=0.2)
    rows, labels = all_rows(stream), all_events(stream).labels.to_pydict()
    newest = dict(zip(labels["transaction_id"], labels["is_fraud"], strict=True))
    assert False in newest.values()
    assert set(filter(newest.get, newest)) == set(rows.transaction_id[rows.known_fraud(stream.end - 1)])


def test_a_stream_can_be_taken_up_anywhere():
    stream = scenario("shadow", **SMALL)
    instant = stream.at(7) + 5 * HOUR
    assert Events.joined(list(daily_events(stream, instant))) == all_events(stream).split(instant)[1]


@pytest.mark.parametrize(
    ("name", "silent", "other"), [("labels-stop", "labels", "scores"), ("scores-stop", "scores", "labels")]
)
def test_one_feed_is_silent_from_the_change_to_the_recovery(name, silent, other):
    stream = scenario(name, **SMALL, recovery_day=15)
    events = all_events(stream)
    spans = [stream.start, stream.changed_at, stream.recovered_at, stream.end]
    assert (np.histogram(times_of(getattr(events, silent)), spans)[0] > 0).tolist() == [True, False, True]
    assert np.histogram(times_of(getattr(events, other)), spans)[0].all()


def test_blocked_payments_get_no_label_and_weights_recover_the_frauds():
    stream = scenario("blocking-propensity", **SMALL | {"per_day": 10_000})
    rows, events = all_rows(stream), all_events(stream)
    assert not np.isin(events.labels["transaction_id"], rows.transaction_id[rows.blocked]).any()
    weight = ~events.scores["blocked"].to_numpy() / events.scores["propensity"].to_numpy()
    assert weight[rows.fraud].sum() == pytest.approx(rows.fraud.sum(), rel=0.1)
    assert "blocked" not in all_events(scenario("blocking-undeclared", **SMALL)).scores.column_names

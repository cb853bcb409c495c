"""Which silences of a label feed are gaps, and what a gap withholds."""

import numpy as np
import pytest

from monitor.events.batch import Gap
from monitor.ledger.cells import Span
from monitor.times import DAY, DUSK, HOUR, WEEK
from monitor.windows.feeds.coverage import Feeds
from tests.support.views import START, Watched, day, traffic, where

TWO_FEEDS = {"maturity": "30d", "feeds": [{"topic": "reviews"}, {"topic": "chargebacks"}]}


def gaps(watched, at=None):
    """Each as its cause and its first and last day."""
    found = Feeds(watched.engine.ledger).coverage(int(day(at)) if at else watched.now).gaps
    return [
        (
            gap.cause,
            round((gap.start - START) / DAY),
            None if gap.end == DUSK else round((gap.end - START) / DAY),
        )
        for gap in found
    ]


def outside(labels, first, last):
    return where(labels, (labels["timestamp"] < day(first)) | (labels["timestamp"] > day(last)))


def on_weekdays(times):
    weekday = (times - START) // DAY % 7
    return times + np.where(weekday >= 5, (7 - weekday) * DAY, 0)


def every(period):
    return lambda times: -((START - times) // period) * period + START + 6 * HOUR


@pytest.mark.parametrize(
    ("made", "delivered"),
    [
        ({}, lambda times: times),
        ({}, every(DAY)),
        ({}, every(WEEK)),
        ({}, on_weekdays),
        ({}, lambda times: on_weekdays(every(DAY)(times))),
        ({"delay": (21, 22)}, lambda times: times),
        ({"delay": (14, 20)}, every(WEEK)),
        ({"rate": 0.002}, lambda times: times),
        ({"days": 30}, lambda times: times),
    ],
    ids=["even", "daily", "weekly", "weekdays", "weekday files", "slow", "slow weekly", "rare", "scores end"],
)
def test_a_rhythm_is_never_a_gap(tmp_path, made, delivered):
    scores, labels = traffic(**made)
    watched = Watched(tmp_path)
    watched.send(scores, labels | {"timestamp": delivered(labels["timestamp"])}, through=day(60))
    feeds = Feeds(watched.engine.ledger)
    assert [gap for time in day(np.arange(0, 60, 0.37)) for gap in feeds.coverage(int(time)).gaps] == []


@pytest.mark.parametrize(
    ("delivered", "by"), [(lambda times: times, 41), (every(DAY), 44), (every(WEEK), 47)]
)
def test_a_stop_is_found_once_the_rhythm_cannot_explain_it(tmp_path, delivered, by):
    scores, labels = traffic()
    watched = Watched(tmp_path)
    watched.send(
        scores, outside(labels | {"timestamp": delivered(labels["timestamp"])}, 40, 999), through=day(60)
    )
    assert gaps(watched, 40.1) == []
    assert [(cause, end) for cause, _, end in gaps(watched, by)] == [("stopped", None)]


def test_a_stop_withholds_only_the_figures_that_need_labels(tmp_path):
    scores, labels = traffic()
    watched = Watched(tmp_path)
    watched.send(scores, outside(labels, 45, 999), through=day(69))
    for view in ("mature", "observed", "nowcast"):
        assert set(watched.values(view)) == {"flag_rate", "block_rate"}
        assert "silent since 2022-02-2" in watched.entry(view).figures.withheld["tpr"].text
    # Its calibration comes from before the gap; with the gap, fraud would seem far rarer.
    assert watched.values("label_free")["fraud_rate"] == pytest.approx(0.1, abs=0.012)
    [health] = watched.engine.snapshot().as_json()["feeds"]
    assert (health["stopped"], health["gaps"][0]["end"]) == (True, None)


def test_a_hole_spoils_only_the_transactions_whose_labels_it_could_hold(tmp_path):
    scores, labels = traffic(delay=(4, 8))
    watched = Watched(tmp_path)
    watched.send(scores, outside(labels, 40, 45), through=day(69))
    assert gaps(watched) == [("hole", 40, 45)]
    starts = day([30, 33, 39, 42])
    assert Feeds(watched.engine.ledger).coverage(watched.now).clean(starts, starts + DAY).tolist() == [
        True, False, False, True,
    ]  # fmt: skip
    assert watched.codes("mature")["tpr"] == "label_gap"
    # The curve is learned around the hole, and so still knows that the median is six days.
    medians = [delay.quantiles[0.5] / DAY for delay in watched.engine.snapshot().delays]
    assert medians == pytest.approx([6, 6], abs=0.4)


def test_a_feed_that_catches_up_has_lost_nothing(tmp_path):
    scores, labels = traffic()
    times = labels["timestamp"]
    held = np.where((times > day(40)) & (times < day(45)), day(45), times)
    watched = Watched(tmp_path)
    watched.send(scores, labels | {"timestamp": held}, through=day(60))
    assert (gaps(watched, 44), gaps(watched, 45.1), gaps(watched)) == ([("stopped", 40, None)], [], [])


def test_late_delivery_closes_a_gap(tmp_path):
    scores, labels = traffic()
    watched = Watched(tmp_path)
    watched.send(scores, outside(labels, 50, 55), through=day(60), live=True)
    assert watched.codes("observed")["tpr"] == "label_gap"
    missing = (labels["timestamp"] >= day(50)) & (labels["timestamp"] <= day(55))
    watched.send(labels=where(labels, missing), through=day(60), live=True)
    assert "tpr" in watched.values("observed")
    assert watched.entries() == watched.restarted().entries()


def test_a_feed_that_began_after_the_scores(tmp_path):
    scores, labels = traffic()
    watched = Watched(tmp_path)
    watched.send(scores, outside(labels, -1, 20), through=day(40))
    assert gaps(watched) == [("began_late", 0, 20)]
    assert (watched.codes("mature")["auc"], "auc" in watched.values("observed")) == ("label_gap", True)


@pytest.mark.parametrize("stamp", [40, 40.002, 43.5], ids=["midnight", "within five minutes", "later"])
def test_labels_all_stamped_when_they_were_exported_leave_no_gap(tmp_path, stamp):
    scores, labels = traffic(days=40)
    watched = Watched(tmp_path, labels={"maturity": "10d", "feeds": [{"topic": "chargebacks"}]})
    stamps = np.full_like(labels["timestamp"], day(stamp))
    watched.send(scores, labels | {"timestamp": stamps}, through=day(stamp))
    assert gaps(watched) == []
    assert "auc" in watched.values("mature")


@pytest.mark.parametrize("until", [40, 44])
def test_such_an_export_teaches_the_calibration_with_all_its_labels(tmp_path, until):
    scores, labels = traffic(days=40)
    watched = Watched(tmp_path, labels={"maturity": "10d"})
    stamps = np.full_like(labels["timestamp"], day(40))
    watched.send(scores, labels | {"timestamp": stamps}, through=day(until))
    assert watched.values("label_free")["fraud_rate"] == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("delay", [(0, 10), (0, 13), (15, 15.1)])
def test_the_first_labels_of_a_late_feed_are_no_backlog(tmp_path, delay):
    scores, labels = traffic(delay=delay)
    watched = Watched(tmp_path, labels={"maturity": "10d"})
    watched.send(scores, outside(labels, -1, 39), through=day(40))
    assert gaps(watched) == [("began_late", 0, 39)]


def test_a_pause_in_the_scores_explains_a_later_one_in_the_labels(tmp_path):
    scores, labels = traffic(delay=(7, 7.2))
    made = outside(scores, 30, 35)
    watched = Watched(tmp_path)
    watched.send(
        made, where(labels, np.isin(labels["transaction_id"], made["transaction_id"])), through=day(60)
    )
    assert gaps(watched, 41) == gaps(watched) == []


@pytest.mark.parametrize("next_day", [False, True], ids=["kept", "expired unseen"])
def test_labels_that_are_sent_long_after_close_their_gap(tmp_path, next_day):
    scores, labels = traffic(days=110)
    watched = Watched(tmp_path)
    watched.send(scores, outside(labels, 22, 30), through=day(100))
    feeds = Feeds(watched.engine.ledger)
    assert [gap.cause for gap in feeds.coverage(watched.now).gaps] == ["hole"]
    missed = (labels["timestamp"] >= day(22)) & (labels["timestamp"] <= day(30))
    watched.send(labels=where(labels, missed), through=day(100 + next_day))
    assert feeds.coverage(watched.now).gaps == []


def test_max_silence_overrides_the_rhythm(tmp_path):
    scores, labels = traffic()
    for limit, expected in (("2h", [("stopped", 40, None)]), ("30d", [])):
        feeds = [{"topic": "labels", "max_silence": limit}]
        watched = Watched(tmp_path / limit, labels={"maturity": "30d", "feeds": feeds})
        watched.send(scores, outside(labels, 40, 999), through=day(60))
        assert gaps(watched, 40.15 if expected else 60)[-1:] == expected


def test_lost_offsets_count_by_the_share_that_they_could_hide(tmp_path):
    watched = Watched(tmp_path)
    lost = [
        Gap("scores", int(day(55)), int(day(59)), "expired"),
        Gap("labels", int(day(58)), int(day(58.02)), "expired"),
    ]
    watched.send(*traffic(), through=day(60), gaps=lost)
    assert "tpr" in watched.values("observed")
    longer = Gap("labels", int(day(56)), int(day(57)), "expired")
    watched.send(through=day(60), gaps=[longer])
    assert watched.codes("observed")["tpr"] == "label_gap"
    assert (
        Feeds(watched.engine.ledger).coverage(watched.now).hiding(Span(int(day(53)), watched.now)) == longer
    )


@pytest.mark.parametrize(("per_day", "expected"), [(400, [("never_heard", 0, None)]), (5, [])])
def test_no_label_at_all_is_a_gap_only_after_real_traffic(tmp_path, per_day, expected):
    watched = Watched(tmp_path)
    watched.send(traffic(per_day=per_day)[0], through=day(60))
    assert (gaps(watched, 29), gaps(watched)) == ([], expected)


def test_a_configured_feed_that_never_speaks(tmp_path):
    watched = Watched(tmp_path, labels=TWO_FEEDS)
    watched.send(*traffic(), through=day(60), live=True, feed="reviews")
    assert "chargebacks" in watched.entry("mature").figures.withheld["tpr"].text


@pytest.mark.parametrize("in_column", [False, True])
def test_files_stand_for_every_feed_until_the_hand_over(tmp_path, in_column):
    scores, labels = traffic(days=80, delay=(0, 1))
    watched = Watched(tmp_path, labels=TWO_FEEDS)
    column = {"is_fraud": np.isin(scores["transaction_id"], labels["transaction_id"])}
    watched.send(*((scores | column, None) if in_column else (scores, labels)), through=day(40))
    assert gaps(watched) == []
    later = where(labels, labels["timestamp"] > day(33))  # the topics still hold a week of old labels
    watched.send(where(scores, scores["timestamp"] > day(40)), through=day(75), live=True)
    for half, feed in enumerate(("reviews", "chargebacks")):
        watched.send(labels=where(later, slice(half, None, 2)), through=day(75), live=True, feed=feed)
    assert gaps(watched) == []
    assert watched.values("mature")["fraud_rate"] == pytest.approx(0.1, abs=0.02)

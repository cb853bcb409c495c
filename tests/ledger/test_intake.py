import pytest

from monitor.ledger.cells import Grouping, Span, as_tally
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.support.events import START, Monitor, configured, label, score


@pytest.fixture
def monitor(tmp_path):
    return Monitor(tmp_path, configured())


def test_the_stored_score_stands_for_an_hour_either_way(monitor):
    monitor.send(score(7, 2 * HOUR, 0.9), now=4 * HOUR)
    monitor.restart()
    monitor.send(score("7", HOUR), score("7", 3 * HOUR), score("007", 2 * HOUR), score(7, 3 * HOUR + SECOND))
    assert monitor.counts == {"scores": 3, "duplicate_scores": 2}
    assert monitor.figures()["false_positives"] == 1


def test_a_duplicate_does_not_lengthen_the_hour(monitor):
    monitor.send(score("a", 0), score("a", 50 * MINUTE), score("a", 100 * MINUTE))
    assert monitor.counts == {"scores": 2, "duplicate_scores": 1}


def test_a_label_waits_for_each_model_that_scores_the_transaction(monitor):
    monitor.send(label("a", 2 * HOUR), now=3 * HOUR)
    assert monitor.counts == {"labels": 1, "unmatched_labels": 1}
    monitor.send(score("a", HOUR, 0.9, model="live"))
    monitor.restart()
    monitor.send(score("a", HOUR, 0.2, model="shadow"))
    assert monitor.counts == {"labels": 1, "scores": 2}
    assert monitor.figures(model="live")["true_positives"] == 1
    assert monitor.figures(model="shadow")["false_negatives"] == 1


def test_labels_count_from_their_stamp_and_fraud_wins_a_tie(monitor):
    told = [
        label("a", 2 * HOUR),
        label("a", 4 * HOUR, False),
        label("a", 6 * HOUR),
        label("a", 6 * HOUR, False),
    ]
    monitor.send(score("a", 0, 0.9), *told, now=HOUR)
    caught = []
    for hours in (1, 2, 4, 6):
        monitor.send(now=hours * HOUR)
        caught.append(monitor.figures()["true_positives"])
    assert caught == [0, 1, 0, 1]


def test_a_label_goes_to_the_newest_recurrence_that_it_can_have_meant(monitor):
    monitor.send(score("a", 0, 0.9), label("a", 5 * HOUR), score("a", 8 * HOUR, 0.9), now=9 * HOUR)
    monitor.send(score("a", 3 * HOUR, 0.2))
    figures = monitor.figures()
    assert (figures["false_negatives"], figures["true_positives"], figures["false_positives"]) == (1, 0, 2)


def test_a_decline_stays_when_a_later_label_tells_the_outcome(tmp_path):
    feeds = [{"topic": "labels", "values": {"stop": "declined", "note": "ignored"}}]
    monitor = Monitor(tmp_path, configured(labels={"maturity": "2d", "feeds": feeds}))
    told = [label("a", MINUTE, "stop"), label("a", HOUR), label("b", HOUR, "note")]
    monitor.send(score("a", 0, 0.9), score("b", 0), *told, now=2 * HOUR)
    assert monitor.counts == {"scores": 2, "labels": 2, "ignored_labels": 1}
    assert (monitor.figures()["block_rate"], monitor.figures()["true_positives"]) == (0.5, 1)


def test_rows_expire_and_their_history_stays(tmp_path):
    monitor = Monitor(tmp_path, configured(retention="3d"))
    monitor.send(score("a", HOUR, 0.9, amount=10), score("b", HOUR), now=2 * HOUR)
    monitor.send(label("a", 30 * HOUR), now=2 * DAY)
    monitor.send(score("c", 9 * DAY), now=9 * DAY)
    monitor.send(score("old", 6 * DAY - SECOND), score("young", 6 * DAY))
    assert monitor.counts == {"scores": 4, "expired_scores": 1, "labels": 1}
    first_day, ledger = Span(START, START + DAY), monitor.engine.ledger
    assert len(ledger.tally(first_day, Grouping())) == 0
    remembered = as_tally(ledger.history(first_day, Grouping()))
    assert (remembered.rows.sum(), remembered.amount[remembered.fraud].sum()) == (2, 10)
    assert not as_tally(ledger.history(Span(START, START + DAY, START + DAY), Grouping())).fraud.any()


def test_waiting_labels_past_the_limit_are_rejected_and_matching_ones_are_not(tmp_path):
    monitor = Monitor(tmp_path, configured(limits={"waiting_labels": 3}))
    monitor.send(score("a", 0, 0.9), now=HOUR)
    monitor.send(*(label(f"stranger{n}", MINUTE) for n in range(5)), label("a", MINUTE))
    assert monitor.counts == {"scores": 1, "labels": 4, "unmatched_labels": 3, "rejected_labels": 2}
    assert monitor.figures()["true_positives"] == 1


def test_labels_ahead_of_a_backlog_of_scores_are_never_refused(tmp_path):
    monitor = Monitor(tmp_path, configured(limits={"waiting_labels": 3}))
    monitor.send(score("first", 0), now=0)
    monitor.send(*(label(n, 2 * HOUR) for n in range(5)), now=0)
    monitor.send(*(score(n, HOUR, 0.9) for n in range(5)), now=2 * HOUR)
    assert monitor.figures()["true_positives"] == 5


def test_only_the_latest_rejects_are_kept_and_all_are_counted(monitor):
    for _ in range(4):
        monitor.send(*(score(n, 0, "high") for n in range(900)), score("good", 0))
    assert monitor.counts["rejected_scores"] == 3600
    kept = monitor.engine.ledger.recent_rejects(10_000)
    assert kept[0]["place"] == "row 899"
    assert 1000 <= len(kept) <= 2000

"""The paired comparison of models, from the ledger."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from monitor.ledger.cells import Span
from monitor.metrics.comparison import compare
from monitor.windows.feeds.coverage import Feeds
from monitor.windows.models.comparison import compare_models
from monitor.windows.models.lineage import lineage_at
from tests.support.views import Watched, day, traffic, where


def test_a_challenger_is_compared_on_the_transactions_that_both_scored(tmp_path):
    scores, labels = traffic(days=40, per_day=1000)
    number, time = scores["transaction_id"], scores["timestamp"]
    other = scores["score"] * np.random.default_rng(1).random(len(number))
    shared, ids = number % 2 == 0, number % 10_000  # each id recurs after ten days
    labels = {"transaction_id": labels["transaction_id"], "timestamp": time[labels["transaction_id"]] + 5}
    undone = where(labels, slice(None, None, 7))
    fraud = np.isin(number, labels["transaction_id"]) & ~np.isin(number, undone["transaction_id"])
    watched = Watched(tmp_path)
    scores["transaction_id"] = ids
    watched.send(
        where(scores | {"score": other, "model": np.full(len(ids), "challenger")}, shared), through=day(40)
    )
    watched.send(scores, labels | {"transaction_id": ids[labels["transaction_id"]]}, through=day(40))
    reversals = {"transaction_id": ids[undone["transaction_id"]], "timestamp": undone["timestamp"] + 5}
    watched.send(labels=reversals | {"is_fraud": np.zeros(len(undone["timestamp"]), bool)}, through=day(40))

    rows = shared & (time > day(3)) & (time <= day(10))
    [found] = watched.engine.snapshot().comparisons
    assert (found.model, found.against, found.transactions) == ("challenger", "default", rows.sum())
    assert found.result.first_auc == pytest.approx(roc_auc_score(fraud[rows], other[rows]))
    assert found.result.difference == pytest.approx(
        compare(other[rows], scores["score"][rows], fraud[rows]).difference
    )

    ledger, now = watched.engine.ledger, watched.now
    span = Span(found.start, found.end, now)
    [sampled] = compare_models(
        ledger, span, lineage_at(ledger, now), Feeds(ledger).coverage(now), sample=1000
    )
    _, low, high = sampled.result.difference
    assert sampled.sampled
    assert low < found.result.difference.value < high < 0


def test_models_that_split_the_traffic_are_not_compared(tmp_path):
    scores, labels = traffic(days=40)
    watched = Watched(tmp_path)
    watched.send(
        scores | {"model": np.where(scores["transaction_id"] % 2, "a", "b")}, labels, through=day(40)
    )
    assert watched.engine.snapshot().comparisons == []

"""The engine, under any batching, order, duplicates, reversals and restarts, against brute force."""

import random
from collections import Counter
from datetime import datetime

import pytest
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

from monitor.times import DAY, HOUR, MINUTE, from_datetime
from tests.support.events import START, Monitor, configured, label, score

COSTS = {
    "false_positive": {"fixed": 5, "amount_rate": 0.02},
    "false_negative": {"fixed": 15, "amount_rate": 1},
}
CONFIG = configured(windows=["6h", "2d"], segments=["country"], costs=COSTS)
LENGTH = 7 * DAY


def time_of(event):
    return from_datetime(datetime.fromisoformat(event["timestamp"])) - START


def events_of(rng):
    events = []
    tied = rng.random() < 0.5
    for number in range(400):
        # Whole ten minutes put events on the very edges of windows. A few ids recur.
        name, time = f"t{rng.randrange(number + 1) if rng.random() < 0.08 else number}", at(rng, LENGTH)
        fraud = rng.random() < 0.25
        facts = {"amount": round(rng.expovariate(0.02), 2), "country": rng.choice(["IT", "DE"])}
        for model in ["a", "b"][: rng.choice([1, 2])]:
            value = rng.betavariate(4, 2) if fraud else rng.betavariate(2, 4)
            own = {"threshold": 0.3} if rng.random() < 0.1 else {}
            events.append(score(name, time, round(value, 1) if tied else value, model=model, **facts, **own))
            if rng.random() < 0.1:
                events.append(score(name, time + at(rng, 90 * MINUTE), rng.random(), model=model, **facts))
        if fraud or rng.random() < 0.1:
            told = time + at(rng, 3 * DAY)
            events += [label(name, told, fraud)] * rng.choice([1, 1, 2])
            if rng.random() < 0.3:
                events.append(label(name, told + rng.choice([0, at(rng, DAY)]), not fraud))
    return events + [label(f"stranger{n}", at(rng, LENGTH)) for n in range(5)]


def at(rng, within):
    return rng.randrange(within // (10 * MINUTE) + 1) * 10 * MINUTE


def stored_of(delivered):
    stored = {}
    for event in delivered:
        if "score" in event:
            same = stored.setdefault((event["transaction_id"], event["model"]), [])
            if all(abs(time_of(event) - other["time"]) > HOUR for other in same):
                same.append({**event, "time": time_of(event), "fraud": False})
    return stored


def labelled_rows(delivered, now):
    stored = stored_of(delivered)
    labels = sorted((e for e in delivered if "is_fraud" in e), key=lambda e: (time_of(e), e["is_fraud"]))
    for told in labels:
        for model in "ab":
            rows = sorted(stored.get((told["transaction_id"], model), []), key=lambda row: row["time"])
            if rows and time_of(told) <= now:
                before = [row for row in rows if row["time"] <= time_of(told)]
                (before[-1] if before else rows[0])["fraud"] = told["is_fraud"]
    return [row for rows in stored.values() for row in rows]


def expected_figures(rows):
    truth, scores = [row["fraud"] for row in rows], [row["score"] for row in rows]
    flagged = [row["score"] >= row.get("threshold", 0.5) for row in rows]
    tn, fp, fn, tp = confusion_matrix(truth, flagged, labels=[False, True]).ravel()
    cost = sum(
        (15 + row["amount"] if row["fraud"] else 5 + 0.02 * row["amount"])
        for row, flag in zip(rows, flagged, strict=True)
        if flag != row["fraud"]
    )
    counts = {"true_positives": tp, "false_positives": fp, "false_negatives": fn, "true_negatives": tn}
    figures = {key: (value, 0) for key, value in counts.items()} | {"cost": (cost, 1e-6)}
    if tp + fn and tn + fp:
        figures["tpr"], figures["fpr"] = (tp / (tp + fn), 1e-12), (fp / (fp + tn), 1e-12)
        figures["auc"] = (roc_auc_score(truth, scores), 1e-4)
        figures["average_precision"] = (average_precision_score(truth, scores), 2e-3)
    return figures


def check(monitor, delivered, now):
    rows, seen = labelled_rows(delivered, now), Counter()
    for entry in monitor.windows():
        if entry["view"] in ("mature", "observed"):
            end = now - 2 * DAY * (entry["view"] == "mature")
            start = end - {"6h": 6 * HOUR, "2d": 2 * DAY}[entry["window"]]
            where = {"model": entry["model"], **entry["segment"]}
            inside = [r for r in rows if start < r["time"] <= end and where.items() <= r.items()]
            assert entry["transactions"] == len(inside)
            seen[entry["view"], entry["window"], bool(entry["segment"])] += len(inside)
            for key, (value, tolerance) in expected_figures(inside).items() if inside else ():
                if not (entry["segment"] and key == "average_precision"):
                    assert key in entry["metrics"], entry["withheld"][key]
                    assert entry["metrics"][key]["value"] == pytest.approx(value, rel=0, abs=tolerance), key
    recent = sum(now - 2 * DAY < row["time"] <= now for row in rows)
    assert seen["observed", "2d", False] == seen["observed", "2d", True] == recent


@pytest.mark.parametrize("seed", range(8))
def test_figures_match_brute_force_after_every_batch(tmp_path, seed):
    rng = random.Random(seed)
    disorder = [0, HOUR, 2 * DAY, 100 * DAY][seed % 4]
    pending = sorted(events_of(rng), key=lambda event: time_of(event) + rng.uniform(0, disorder))
    monitor, delivered, now = Monitor(tmp_path, CONFIG), [], 0
    while pending:
        size = rng.choice([1, 30, 150, 300])
        batch, pending = pending[:size], pending[size:]
        delivered += batch
        now = min(now + at(rng, DAY), LENGTH) if pending else LENGTH
        monitor.send(*batch, now=now, hurried=size > 100)
        if rng.random() < 0.25:
            monitor.restart()
        if pending and rng.random() < 0.3:
            continue
        # Until all is delivered, the labels still on their way can rightly look like a gap in the feed.
        monitor.windows() if pending and disorder else check(monitor, delivered, now)

    scores, stored = sum("score" in event for event in delivered), stored_of(delivered)
    kept = sum(map(len, stored.values()))
    assert monitor.counts == {
        "scores": kept,
        "duplicate_scores": scores - kept,
        "labels": len(delivered) - scores,
        "unmatched_labels": 5,
    }
    followed = monitor.windows()
    monitor.restart()
    assert monitor.windows() == followed

"""What new labels and new scores change for each other.

For the ids that a batch touches, the effect of their labels is worked out twice, with and without the batch,
and the difference is stored. So the order of delivery cannot matter.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from monitor.arrays import Integers, ranges
from monitor.events.schema import Label
from monitor.ledger.columns import Columns, joined
from monitor.ledger.notes import Version
from monitor.ledger.sums import groups, sums_by
from monitor.times import DUSK, WEEK

# A label belongs to the newest row stamped at or before it, or else to the first that follows within this.
EARLY = WEEK
_ID = ("id_high", "id_low")


class Changes(NamedTuple):
    moves: Columns  # copies of score rows, each with the `sign`, `known` and `feed` of what a label did
    unmatched: Columns  # the labels that began (1) or ceased (-1) to be `unmatched`, by `feed` and `time`


def match(scores: Columns, labels: Columns, matched: Version) -> Changes:
    """Takes every stored row of the touched ids. Those that `matched` held have had their effect."""
    if not scores.rows:
        new = labels.where(labels["seq"] >= matched.labels)
        return Changes(scores, new.only(("feed", "time")).having(unmatched=1))
    both = joined([scores.only(_ID), labels.only(_ID)])
    ids, distinct = groups(both.arrays.values(), both.rows)
    scores, labels = scores.having(id=ids[: scores.rows]), labels.having(id=ids[scores.rows :])
    # FRAUD sorts after LEGIT, and so wins at equal times.
    labels = labels.having(feed_rank=labels.by_name("feed", pc.rank))
    labels = _ordered(labels, "id", "time", "label", "feed_rank")
    scores = _ordered(scores, "id", "model", "time").having(row=np.arange(scores.rows))
    old_scores, was_told = scores.where(scores["seq"] < matched.scores), labels["seq"] < matched.labels

    steps = joined([*_steps(scores, labels, 1), *_steps(old_scores, labels.where(was_told), -1)])
    net = sums_by(steps.without("sign"), {"sign": steps["sign"]})
    net = net.where(net["sign"] != 0)
    copies = scores.take(net.full("row")).without("id", "id_low", "row", "seq")
    moves = Columns(net.rows, copies.arrays | net.without("row").arrays, copies.names | net.names)

    is_alone, was_alone = (_alone(its, labels, len(distinct)) for its in (scores, old_scores))
    change = is_alone.astype(np.int64) - (was_told & was_alone)
    return Changes(moves, labels.only(("feed", "time")).having(unmatched=change).where(change != 0))


def _ordered(rows: Columns, *keys: str) -> Columns:
    return rows.take(np.lexsort([rows.full(key) for key in reversed(keys)]))


def _alone(scores: Columns, labels: Columns, ids: int) -> np.ndarray:
    """Which labels have no transaction to belong to."""
    firsts = np.full(ids, DUSK)
    np.minimum.at(firsts, scores.full("id"), scores.full("time"))
    return np.asarray(labels["time"] < firsts[labels["id"]] - EARLY)


def _steps(scores: Columns, labels: Columns, sign: int) -> list[Columns]:
    """For each label and each row that it belongs to: the row's state after it, and less that before it."""
    starts, stops = _belonging(scores, labels)
    counts = np.maximum(stops - starts, 0)
    owners, told = scores.take(np.repeat(np.arange(scores.rows), counts)), labels.take(ranges(starts, stops))
    step, first_step = np.arange(told.rows), np.repeat(np.cumsum(counts) - counts, counts)
    words = told.full("label")
    last_verdict, last_decline = (
        np.maximum.accumulate(np.where((words == Label.DECLINED) == declines, step, -1))
        for declines in (False, True)
    )
    label = np.where(last_verdict >= first_step, words[last_verdict], owners["label"])
    blocked = (last_decline >= first_step) | owners["blocked"]
    old_label, old_blocked = (
        np.where(step == first_step, owners[name], np.roll(states, 1))
        for name, states in (("label", label), ("blocked", blocked))
    )
    moved = told.only(["feed"]).having(row=owners["row"], known=np.maximum(told["time"], owners["time"]))
    return [
        moved.having(label=label, blocked=blocked, sign=sign),
        moved.having(label=old_label, blocked=old_blocked, sign=-sign),
    ]


def _belonging(scores: Columns, labels: Columns) -> tuple[Integers, Integers]:
    """Where each row's labels start and stop. Both are in order of id and time."""
    ids, models, times = (scores.full(name) for name in ("id", "model", "time"))
    recurs = np.zeros(scores.rows, bool)
    recurs[1:] = (ids[1:] == ids[:-1]) & (models[1:] == models[:-1])
    since, until = (
        np.where(recurs, times, times - EARLY),
        np.where(np.roll(recurs, -1), np.roll(times, -1), DUSK),
    )
    instants, instant = np.unique(labels.full("time"), return_inverse=True)
    stride = len(instants) + 1
    keys = labels.full("id") * stride + instant
    starts, stops = (
        np.searchsorted(keys, ids * stride + np.searchsorted(instants, at)) for at in (since, until)
    )
    return starts, stops

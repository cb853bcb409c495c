"""The events that a stream delivers, as Arrow tables with the default field names."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from monitor.arrays import Flags, Integers
from monitor.simulator import world
from monitor.simulator.rows import Rows, day_rows
from monitor.simulator.stream import MODEL, RELEASED_MODEL, SHADOW_MODEL, Stream
from monitor.times import DAWN, DUSK

_INSTANT = pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class Events:
    """Each table is in time order."""

    scores: pa.Table
    labels: pa.Table  # with a column `feed` where the stream has two
    through: int  # no later part of the stream holds an event stamped at or before this

    def split(self, instant: int) -> tuple["Events", "Events"]:
        """Those stamped at or before the instant, and the rest."""
        scores, labels = (
            int(np.searchsorted(times_of(table), instant, side="right"))
            for table in (self.scores, self.labels)
        )
        return (
            Events(self.scores[:scores], self.labels[:labels], instant),
            Events(self.scores[scores:], self.labels[labels:], self.through),
        )

    def of_feed(self, feed: str) -> pa.Table:
        if "feed" not in self.labels.column_names:
            return self.labels
        return self.labels.filter(self.labels["feed"].to_numpy() == feed).drop_columns("feed")

    @staticmethod
    def joined(parts: list["Events"]) -> "Events":
        return Events(
            pa.concat_tables(part.scores for part in parts).combine_chunks(),
            pa.concat_tables(part.labels for part in parts).combine_chunks(),
            parts[-1].through,
        )


def times_of(table: pa.Table) -> Integers:
    return np.asarray(table["timestamp"].cast(pa.int64()))


def all_events(stream: Stream) -> Events:
    return Events.joined(list(daily_events(stream)))


def daily_events(stream: Stream, after: int = DAWN) -> Iterator[Events]:
    """What is stamped on each day. Only labels that are still to come are held from one to the next."""
    waiting = np.empty((4, 0), np.int64)
    for day in range(stream.days + stream.label_days):
        if day < stream.days:
            rows = day_rows(stream, day)
            waiting = np.hstack([waiting, _labels(stream, rows)])
        else:
            rows = rows.between(DUSK, DUSK)
        through = stream.at(day + 1) - 1
        due, waiting = waiting[:, waiting[0] <= through], waiting[:, waiting[0] > through]
        if through > after:
            events = Events(_score_table(stream, rows), _label_table(stream, due), through)
            yield events.split(after)[1]


def _labels(stream: Stream, rows: Rows) -> Integers:
    """The time, transaction id, verdict and feed of each label that is ever delivered."""
    rows = rows.where(np.flatnonzero(rows.reported_at < DUSK))
    confirmed = rows.flagged & rows.fraud & (stream.blocking is None)
    chargebacks = len(stream.feeds) - 1
    feed = np.where(confirmed, 0, chargebacks)
    labels = np.hstack(
        [
            np.stack([time, rows.transaction_id, np.full(len(rows), is_fraud), feed])
            for time, is_fraud in ((rows.reported_at, 1), (rows.reversed_at, 0))
        ]
    )
    time = labels[0]
    during = (time >= stream.changed_at) & (time < stream.recovered_at)
    lost = during & stream.change.labels_stop & (labels[3] == chargebacks)
    return labels[:, (time >= stream.at(stream.labels_from_day)) & (time < stream.end) & ~lost]


def _label_table(stream: Stream, labels: Integers) -> pa.Table:
    time, transaction_id, is_fraud, feed = labels[:, np.argsort(labels[0], kind="stable")]
    columns = {
        "transaction_id": transaction_id,
        "timestamp": pa.array(time, _INSTANT),
        "is_fraud": is_fraud == 1,
    }
    return pa.table(columns | ({"feed": _named(stream.feeds, feed)} if stream.two_feeds else {}))


def _score_table(stream: Stream, rows: Rows) -> pa.Table:
    lost: Flags = (rows.changed & stream.change.scores_stop) | (rows.time < stream.at(stream.scores_from_day))
    if lost.any():
        rows = rows.where(~lost)
    released = rows.changed & (stream.change.released_skill is not None)
    columns = {
        "transaction_id": rows.transaction_id,
        "timestamp": pa.array(rows.time, _INSTANT),
        "model": _named((MODEL, RELEASED_MODEL), released.astype(np.int64)),
        "score": rows.score,
        "amount": rows.amount,
        "country": _named(world.COUNTRIES, world.CELL_COUNTRY[rows.cell]),
        "channel": _named(world.CHANNELS, world.CELL_CHANNEL[rows.cell]),
    }
    if stream.change.threshold is not None:
        columns["threshold"] = rows.threshold
    if stream.blocking == "declared":
        columns["blocked"] = rows.blocked
        if stream.propensity is not None:
            columns["propensity"] = np.where(rows.flagged, stream.propensity, 1.0)
    table = pa.table(columns)
    if stream.shadow_skill is None:
        return table
    shadow = pa.table(columns | {"model": pa.repeat(SHADOW_MODEL, len(rows)), "score": rows.shadow_score})
    in_turn = np.arange(2 * len(rows)).reshape(2, -1).T.ravel()
    return pa.concat_tables([table, shadow]).take(in_turn)


def _named(names: tuple[str, ...], numbers: Integers) -> pa.Array:
    return pa.array(names).take(numbers)

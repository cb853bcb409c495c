"""At what ages each feed brings its labels, and so which transactions a gap in it could touch."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from monitor.arrays import Floats
from monitor.events.batch import Gap
from monitor.events.schema import Label
from monitor.ledger.activity import ACTIVITY_PERIOD
from monitor.ledger.cells import ROWS, Grouping, Span
from monitor.ledger.reader import Reader
from monitor.times import DAWN
from monitor.windows.feeds.rhythm import Pulse

_KINDS = 6  # declined, legitimate and fraud, each flagged or not
_STEPS = 240  # in a maturity
_LEAST_WATCHED = 0.2
_FEWEST_OLD, _BACKLOG = 3, 0.6  # labels, and their share of those due


@dataclass(frozen=True)
class Arrivals:
    maturity: int
    ages: Floats
    by_feed: dict[str, Floats]  # labels, by kind and age

    @classmethod
    def read(cls, ledger: Reader, span: Span) -> Self:
        maturity = ledger.config.labels.maturity
        step = max(maturity // _STEPS, 1)
        cells = ledger.tally(span, Grouping(cells=None, models=(), age=step, moves_only=True, measures=ROWS))
        label, rows, feeds = (cells[name].to_numpy() for name in ("label", "rows", "feed"))
        tells = (label == Label.FRAUD) | ((label == Label.NONE) & cells["blocked"].to_numpy())
        if ledger.config.labels.unlabelled == "unknown":
            tells |= label == Label.LEGIT
        tells &= rows > 0
        ages = np.maximum(np.arange(2 * _STEPS + 1) - 0.5, 0) * step
        place = (2 * label.astype(np.intp) + cells["flagged"].to_numpy()) * len(ages)
        place += np.minimum(cells["age"].to_numpy() // step, len(ages) - 1)
        # Only the older transactions have had the time to get a late label.
        watched = np.maximum(1 - ages / max(span.end - span.start, 1), _LEAST_WATCHED)
        by_feed = {}
        for feed in sorted(set(feeds[tells])):
            counts = np.bincount(place, rows * (tells & (feeds == feed)), _KINDS * len(ages))
            by_feed[feed] = counts.reshape(_KINDS, -1) / watched
        return cls(maturity, ages, by_feed)

    def shares(self, feed: str) -> tuple[Floats, Floats]:
        """Ages, and the share of the feed's labels at each. One with none may well be the slowest."""
        if feed not in self.by_feed:
            return np.array([float(self.maturity)]), np.ones(1)
        return self.ages, self.by_feed[feed].sum(axis=0) / self.by_feed[feed].sum()

    def hidden(self, gap: Gap, start: Floats, end: Floats, known_by: Floats) -> Floats:
        """By kind of label and span of transactions: the share of those due that fall in the gap."""
        ages = self.ages[:, None]

        def stamped(after: int, through: Floats) -> Floats:
            overlap: Floats = np.minimum(end + ages, through) - np.maximum(start + ages, after)
            return np.maximum(overlap, 0)

        if gap.feed in self.by_feed:
            own, everything = self.by_feed[gap.feed], np.sum(list(self.by_feed.values()), axis=0)
        else:  # it might have brought every label, at any age
            own = everything = np.tile(self.ages <= self.maturity, (_KINDS, 1)).astype(np.float64)
        due = np.maximum(everything @ stamped(DAWN, known_by), 1e-9)
        share: Floats = own @ stamped(gap.start, np.minimum(known_by, gap.end)) / due
        return share


def brought_backlog(ledger: Reader, feed: str, scores: Pulse, began: int, known_by: int) -> bool:
    """Whether a new feed labels transactions that were mature before it `began` about as often as any.

    An export stamped with the time it was made does. A feed that began late has missed those labels.
    """
    start = max(int(scores.times[0]) - ACTIVITY_PERIOD, known_by - ledger.config.kept_for)
    mature = min(began - ledger.config.labels.maturity, int(scores.times[-1]))
    if mature <= start:
        return False
    edges = [start, (start + mature) // 2, mature, began]
    labels, rows = np.zeros(3), np.zeros(3)
    for part, (after, through) in enumerate(pairwise(edges)):
        cells = ledger.tally(
            Span(after, through, known_by), Grouping(cells=None, models=(), moves_only=True, measures=ROWS)
        )
        own = (cells["feed"].to_numpy() == feed) & (cells["label"].to_numpy() != Label.NONE)
        labels[part], rows[part] = cells["rows"].to_numpy()[own].sum(), scores.events(after, through)
    due = labels.sum() * rows[:2] / max(rows.sum(), 1)
    return bool(labels[:2].sum() >= _FEWEST_OLD and np.all(labels[:2] >= _BACKLOG * due - np.sqrt(due)))

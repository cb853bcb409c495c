"""Alerts on each label feed: LabelsStopped and LabelsUnmatched."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from monitor.alerts.data.silences import ScoreRhythm, between, first_tick, pulse_of, silences
from monitor.alerts.detector import Detector, Finding, Waiting
from monitor.arrays import Flags, Floats
from monitor.events.schema import SCORES_FEED
from monitor.ledger.activity import ACTIVITY_PERIOD
from monitor.ledger.reader import Reader
from monitor.times import DAWN, DAY, DUSK, HOUR, WEEK
from monitor.windows.feeds.coverage import Feeds, gap_reason
from monitor.windows.feeds.rhythm import Instants, Pulse, Rhythm
from monitor.windows.models.lineage import Lineages
from monitor.wording import date, duration, percent, quantity

_RESUMED = 5  # labels; one straggler does not show that a feed works again
_ENOUGH_LABELS, _LONGEST_LOOKBACK = 200, 4 * WEEK
_LEAST_UNMATCHED = 35  # more than one card brings


class LabelsStopped(Detector):
    """Fires when coverage, which withholds the figures, finds a feed stopped."""

    names = ("LabelsStopped",)
    period = ACTIVITY_PERIOD

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self._feeds = Feeds(ledger)
        self._limits = {feed.name: feed.max_silence for feed in self.config.labels.feeds}

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        # A file's labels are stamped before they come, so periods that are already judged are read again.
        since = min([ticks[0] - WEEK, *(its["stopped"] for its in self.state.values() if its["stopped"])])
        activity = self.ledger.activity(since, ticks[-1])
        for feed in sorted(
            {*self._limits, *self.state, *activity["feed"].unique().to_pylist()} - {SCORES_FEED}
        ):
            its = self.state.setdefault(feed, {"last": DAWN, "stopped": None})
            pulse = pulse_of(activity, feed)
            shortest = Rhythm(pulse, pulse, self.config.labels.maturity, self._limits.get(feed)).shortest_gap
            starts, ends = silences(np.append(its["last"], pulse.times[pulse.times > its["last"]]), ticks[-1])
            long = (ends - starts >= shortest) & (ends >= ticks[0])
            for start, end in zip(starts[long].tolist(), ends[long].tolist(), strict=True):
                yield from self._resumed(feed, its, pulse, ticks[0], max(start, ticks[0]))
                stopped = partial(self._silence, feed)
                if its["stopped"] is None and (tick := first_tick(ticks, start, end, stopped)):
                    its["stopped"] = max(start, tick - _LONGEST_LOOKBACK)
                    yield Finding(tick, "LabelsStopped", True, stopped(tick), subject=feed)
            yield from self._resumed(feed, its, pulse, ticks[0], ticks[-1])
            its["last"] = int(starts[-1])
            if its["stopped"] and feed not in self._limits and not self._silence(feed, ticks[-1]):
                its["stopped"] = None
                yield Finding(ticks[-1], "LabelsStopped", firing=False, subject=feed)

    def _resumed(
        self, feed: str, its: dict[str, Any], pulse: Pulse, first: int, last: int
    ) -> Iterator[Finding]:
        if its["stopped"] is not None:
            enough = pulse.times[between(pulse, its["stopped"], pulse.times) >= _RESUMED]
            if len(enough) and enough[0] <= last:
                its["stopped"] = None
                yield Finding(max(int(enough[0]), first), "LabelsStopped", firing=False, subject=feed)

    def _silence(self, feed: str, tick: int) -> str:
        """The summary, or nothing if the feed is not stopped."""
        for health in self._feeds.coverage(tick).feeds:
            if health.feed == feed and health.stopped:
                fact = gap_reason(next(gap for gap in health.gaps if gap.end == DUSK)).text
                if health.usual_silence:
                    fact += f"; its usual silences last up to {duration(health.usual_silence)}"
                return f"{fact[0].upper()}{fact[1:]}. Figures that its silence would flatter are withheld."
        return ""


class LabelsUnmatched(Detector):
    """Judges each feed's last day of labels, or as many more as make a fair sample."""

    names = ("LabelsUnmatched",)
    period = HOUR

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        # Until then, any label may be for a transaction from before the monitor began.
        first = self.lineages.at(ticks[-1]).first
        begins = self.state["begins"] = first + self.config.labels.maturity
        self.state["tick"] = ticks[-1]
        if ticks[-1] <= begins:
            return
        ends = np.arange(ticks[0], ticks[-1] + 1, HOUR)
        activity = self.ledger.activity(max(ticks[0] - _LONGEST_LOOKBACK, begins), ticks[-1])
        firing: list[str] = self.state.setdefault("firing", [])
        feeds = {*activity["feed"].unique().to_pylist()} - {SCORES_FEED}
        for feed in sorted(feeds):
            missing = pulse_of(activity, feed, "unmatched")
            if len(missing.times) or feed in firing:
                yield from self._judge(feed, pulse_of(activity, feed), missing, ends, first, firing)
        for feed in set(firing) - feeds - {feed.name for feed in self.config.labels.feeds}:
            firing.remove(feed)
            yield Finding(ticks[-1], "LabelsUnmatched", firing=False, subject=feed)

    def waiting(self) -> Iterator[Waiting]:
        if self.state and self.state["tick"] <= self.state["begins"]:
            reason = (
                f"until {date(self.state['begins'])}, labels may be for transactions from before it began"
            )
            yield Waiting("LabelsUnmatched", "", reason)

    def _judge(
        self, feed: str, pulse: Pulse, missing: Pulse, ends: Instants, first: int, firing: list[str]
    ) -> Iterator[Finding]:
        through = between(pulse, DAWN, ends)
        enough_since = np.append([DAWN, DAWN], pulse.times)[
            np.searchsorted(pulse.before, through - _ENOUGH_LABELS, "right")
        ]
        starts = np.clip(enough_since, ends - _LONGEST_LOOKBACK, ends - min(DAY, self.config.labels.maturity))
        labels, unmatched = between(pulse, starts, ends), between(missing, starts, ends)
        limit = self.config.alerts.max_unmatched
        high = (unmatched >= _LEAST_UNMATCHED) & (unmatched >= limit * labels)
        low = (labels >= _LEAST_UNMATCHED) & (unmatched < limit / 2 * labels)

        @cache
        def unexplained() -> Flags:
            beyond = unmatched - self._of_lost_scores(feed, starts, ends, first)
            return (beyond >= _LEAST_UNMATCHED) & (beyond >= limit * labels)

        at = 0
        while len(
            turns := np.flatnonzero((low if feed in firing else unexplained() if high.any() else high)[at:])
        ):
            at += turns[0]
            if feed in firing:
                firing.remove(feed)
                yield Finding(int(ends[at]), "LabelsUnmatched", firing=False, subject=feed)
            else:
                firing.append(feed)
                summary = (
                    f"{quantity(unmatched[at])} of the last {quantity(labels[at])} labels of the feed {feed} "
                    f"name a transaction that has no score ({percent(unmatched[at] / labels[at])}; the limit "
                    f"is {percent(limit)}), so the figures lack them. Check that both feeds spell the "
                    "transaction id alike."
                )
                yield Finding(int(ends[at]), "LabelsUnmatched", True, summary, subject=feed)

    def _of_lost_scores(self, feed: str, starts: Instants, ends: Instants, first: int) -> Floats:
        """At most so many labels belong to scores that were lost, which other alerts have told of."""
        activity = self.ledger.activity(DAWN, int(ends[-1]))
        rhythm = ScoreRhythm(pulse_of(activity, SCORES_FEED), first, self.config.alerts.scores_silence)
        gaps = [(gap.start, gap.end) for gap in self.ledger.gaps if gap.feed == SCORES_FEED]
        lost = np.zeros(len(ends))
        for start, end in [*rhythm.outages(int(ends[-1])), *gaps]:
            recent = (start < ends) & (starts < end + self.config.labels.maturity)
            lost[recent] += rhythm.missing(start, np.minimum(ends[recent], end))
            if (start, end) not in gaps:
                lost[(start < ends) & (ends <= end)] = np.inf
        labels_a_score = between(pulse_of(activity, feed), DAWN, ends) / between(
            rhythm.pulse, DAWN, ends
        ).clip(1)
        return np.asarray(2 * lost * labels_a_score.clip(1e-9))

"""Alerts on reading itself: RejectsHigh, DataGap and ConsumerLagging."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from monitor.alerts.data.silences import between, pulse_of
from monitor.alerts.detector import Detector, Finding
from monitor.events.reasons import REASONS
from monitor.events.schema import SCORES_FEED
from monitor.ledger.activity import ACTIVITY_PERIOD
from monitor.ledger.reader import Reader
from monitor.sources.source import Reading
from monitor.times import HOUR, MINUTE, WEEK
from monitor.windows.models.lineage import Lineages
from monitor.wording import duration, moment, percent, quantity

_TOO_MANY = 25  # rejects beyond the allowed share
_LATE_DELIVERY = WEEK  # a file may bring messages stamped this long ago
_BLIND_FOR = MINUTE
_GAP_SHOWN = HOUR


class RejectsHigh(Detector):
    """A feed runs up a debt of the rejects beyond its allowed share, and sound messages pay it off.

    It fires at a debt of _TOO_MANY and resolves at none. Meanwhile only half the share is allowed, so that
    a feed near the limit does not flap.
    """

    names = ("RejectsHigh",)
    period = ACTIVITY_PERIOD

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self._sound: tuple[int, int, int] | None = None  # when a score was last accepted, and both counts

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        before = ticks[0] - ACTIVITY_PERIOD
        activity = self.ledger.activity(before - _LATE_DELIVERY, ticks[-1])
        for feed in pc.unique(activity["feed"]).to_pylist():
            account = self._account(feed)
            pulses = [pulse_of(activity, feed, column) for column in ("rejected", "events")]
            if account["debt"] or len(pulses[0].times):
                periods = np.union1d(
                    [ticks[0]], np.concatenate([it.times[it.times > before] for it in pulses])
                )
                starts = np.append(before - _LATE_DELIVERY, periods[:-1])
                # What came late for periods that are already judged counts at the first tick.
                rejected, sound = (between(pulse, starts, periods) for pulse in pulses)
                rejected[0] -= account["judged"][0]
                sound[0] -= account["judged"][1]
                yield from self._settle(feed, account, periods.tolist(), rejected.tolist(), sound.tolist())
            account["judged"] = [pulse.events(ticks[-1] - _LATE_DELIVERY, ticks[-1]) for pulse in pulses]
        configured = {SCORES_FEED, *(feed.name for feed in self.config.labels.feeds)}
        for feed in set(self.state) - configured - set(activity["feed"].unique().to_pylist()):
            del self.state[feed]
            yield Finding(ticks[-1], "RejectsHigh", firing=False, subject=feed)

    def watch(self, reading: Reading, wall_clock: int, now: int | None) -> Iterator[Finding]:
        """Where every score is rejected, event time may stand still and no tick would come."""
        counts = self.ledger.notes.counts
        if (
            self._sound is None
            or counts["scores"] > self._sound[1]
            or counts["rejected_scores"] == self._sound[2]
        ):
            self._sound = wall_clock, counts["scores"], counts["rejected_scores"]
        since, _, rejected_before = self._sound
        rejected = counts["rejected_scores"] - rejected_before
        if rejected >= _TOO_MANY and wall_clock - since >= _BLIND_FOR:
            self._account(SCORES_FEED).update(debt=_TOO_MANY, firing=True)
            yield self._finding(wall_clock if now is None else now, SCORES_FEED, rejected, rejected)

    def _account(self, feed: str) -> dict[str, Any]:
        fresh = {"debt": 0, "firing": False, "rejected": 0, "messages": 0, "judged": [0, 0]}
        account: dict[str, Any] = self.state.setdefault(feed, fresh)
        return account

    def _settle(
        self,
        feed: str,
        account: dict[str, Any],
        periods: list[int],
        rejected: list[float],
        sound: list[float],
    ) -> Iterator[Finding]:
        for period, bad, good in zip(periods, rejected, sound, strict=True):
            if not (bad or account["debt"]):
                continue
            if not account["debt"]:
                account.update(rejected=0, messages=0)
            allowed = self.config.alerts.max_rejected / (2 if account["firing"] else 1) * (bad + good)
            account["debt"] = min(max(account["debt"] + bad - allowed, 0), _TOO_MANY)
            account["rejected"] += bad
            account["messages"] += bad + good
            if account["debt"] == _TOO_MANY and not account["firing"]:
                account["firing"] = True
                yield self._finding(period, feed, account["rejected"], account["messages"])
            elif account["debt"] == 0 and account["firing"]:
                account["firing"] = False
                yield Finding(period, "RejectsHigh", firing=False, subject=feed)

    def _finding(self, time: int, feed: str, rejected: float, messages: float) -> Finding:
        summary = (
            f"{quantity(rejected)} of the last {quantity(messages)} messages of the feed {feed} were "
            f"rejected ({percent(rejected / messages)}; the limit is "
            f"{percent(self.config.alerts.max_rejected)})."
        )
        recent = Counter(
            reject["reason"] for reject in self.ledger.recent_rejects() if reject["feed"] == feed
        )
        for reason, _ in (recent or Counter(self.ledger.notes.rejected.get(feed, {}))).most_common(1):
            summary += f" The main reason is {reason}" + (
                f": {REASONS[reason]}." if reason in REASONS else "."
            )
        return Finding(time, "RejectsHigh", True, summary, subject=feed)


class DataGap(Detector):
    """Only a live source loses messages. Nothing brings them back, so it resolves once it has been seen."""

    names = ("DataGap",)

    def watch(self, reading: Reading, wall_clock: int, now: int | None) -> Iterator[Finding]:
        time, noticed = wall_clock if now is None else now, self.state.setdefault("noticed", {})
        if len(self.ledger.notes.gaps) > (told := self.state.get("told", 0)):
            for gap in self.ledger.gaps[told:]:
                noticed[gap.feed] = wall_clock
                summary = (
                    f"Messages of the feed {gap.feed}, stamped from {moment(gap.start)} to "
                    f"{moment(gap.end)}, were lost before they could be read: {gap.cause}."
                )
                yield Finding(time, "DataGap", True, summary, subject=gap.feed)
            self.state["told"] = len(self.ledger.notes.gaps)
        for feed in [feed for feed, at in noticed.items() if wall_clock - at >= _GAP_SHOWN]:
            del noticed[feed]
            yield Finding(time, "DataGap", firing=False, subject=feed)


class _Mark(NamedTuple):
    time: int
    lag: int
    read: int


class ConsumerLagging(Detector):
    """Messages wait for longer than `max_lag`, and the backlog is not shrinking."""

    names = ("ConsumerLagging",)

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self._mark: _Mark | None = None

    def watch(self, reading: Reading, wall_clock: int, now: int | None) -> Iterator[Finding]:
        if reading.problem or not reading.lag:  # the lag is not known
            self._mark = None
            return
        counts, limit = self.ledger.notes.counts, self.config.alerts.max_lag
        read = sum(
            count for name, count in counts.items() if name not in ("unmatched_labels", "ignored_labels")
        )
        present = _Mark(wall_clock, sum(reading.lag.values()), read)
        mark = self._mark = self._mark or present
        elapsed, time = present.time - mark.time, wall_clock if now is None else now
        pace = (present.read - mark.read) / max(elapsed, limit / 10)
        if present.lag <= pace * limit / 4:
            yield Finding(time, "ConsumerLagging", firing=False)
            if elapsed >= limit / 10 or not present.lag:
                self._mark = present
        elif elapsed >= limit:
            self._mark = present
            if present.lag >= mark.lag and present.lag > pace * limit:
                topic = max(reading.lag, key=lambda partition: reading.lag[partition])[0]
                summary = (
                    f"{quantity(present.lag)} messages are waiting, the most in the topic {topic}, against "
                    f"{quantity(mark.lag)} {duration(elapsed)} ago. The monitor read "
                    f"{quantity(present.read - mark.read)} in that time."
                )
                yield Finding(time, "ConsumerLagging", True, summary)

"""What each label feed has covered, and whose labels its gaps could hide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from monitor.arrays import Flags, Floats
from monitor.events.batch import Gap
from monitor.events.schema import SCORES_FEED
from monitor.ledger.activity import ACTIVITY_PERIOD
from monitor.ledger.cells import Span, split
from monitor.ledger.notes import Version
from monitor.ledger.reader import Reader
from monitor.metrics.figures import Reason
from monitor.times import DAWN, DAY, DUSK, SECOND, iso
from monitor.windows.feeds.arrivals import Arrivals, brought_backlog
from monitor.windows.feeds.rhythm import CATCH_UP_TIME, Pulse, Rhythm
from monitor.wording import moment

# The causes of a gap, beside those that a source gives for events it lost.
STOPPED, HOLE, BEGAN_LATE, NEVER_HEARD = "stopped", "hole", "began_late", "never_heard"
LABEL_GAP = "label_gap"

_NEGLIGIBLE = 0.02  # of a span's labels
_REAL_TRAFFIC = 10_000  # transactions; fewer may well hold no fraud
_SILENT = Pulse.of(np.empty(0, np.int64), [])


@dataclass(frozen=True)
class FeedHealth:
    feed: str
    last_label: int | None  # the end of the five minutes that hold it
    usual_silence: int | None
    silence_limit: int | None  # a longer one can be a gap
    gaps: tuple[Gap, ...]  # in time order; one that is still open ends at DUSK

    @property
    def stopped(self) -> bool:
        return any(gap.end == DUSK for gap in self.gaps)

    def as_json(self) -> dict[str, Any]:
        return {
            "feed": self.feed,
            "last_label": None if self.last_label is None else iso(self.last_label),
            "usual_silence_seconds": self.usual_silence and self.usual_silence // SECOND,
            "silence_limit_seconds": self.silence_limit and self.silence_limit // SECOND,
            "stopped": self.stopped,
            "gaps": [
                {
                    "start": iso(gap.start),
                    "end": None if gap.end == DUSK else iso(gap.end),
                    "cause": gap.cause,
                }
                for gap in self.gaps
            ],
        }


@dataclass(frozen=True)
class Coverage:
    as_of: int
    feeds: Sequence[FeedHealth]
    _arrivals: Callable[[], Arrivals]

    @property
    def gaps(self) -> list[Gap]:
        return [gap for feed in self.feeds for gap in feed.gaps]

    def clean(self, starts: ArrayLike, ends: ArrayLike, known_by: ArrayLike = DUSK) -> Flags:
        """For each span of transactions: whether it has its labels, but for a negligible share."""
        clean: Flags = self._hidden(starts, ends, known_by).sum(axis=0).max(axis=0) <= _NEGLIGIBLE
        return clean

    def hiding(self, span: Span) -> Gap | None:
        """The gap most to blame, if the span is not clean."""
        if not self.gaps or self.clean(span.start, span.end, span.known_by)[0]:
            return None
        return self.gaps[np.argmax(self._hidden(span.start, span.end, span.known_by).max(axis=1))]

    def _hidden(self, starts: ArrayLike, ends: ArrayLike, known_by: ArrayLike) -> Floats:
        """The share of the labels due that are hidden, by gap, kind of label and span."""
        bounds = np.atleast_1d(*np.broadcast_arrays(starts, ends, np.minimum(known_by, self.as_of)))
        if not self.gaps:
            return np.zeros((1, 1, bounds[0].size))
        spans = [each.astype(np.float64) for each in bounds]
        return np.array([self._arrivals().hidden(gap, *spans) for gap in self.gaps])


def gap_reason(gap: Gap) -> Reason:
    """Why a figure is withheld."""
    feed = f"the label feed {gap.feed}"
    if gap.cause == NEVER_HEARD:
        return Reason(LABEL_GAP, f"no label has ever come from {feed}")
    if gap.end == DUSK:
        return Reason(LABEL_GAP, f"{feed} has been silent since {moment(gap.start)}")
    if gap.cause == BEGAN_LATE:
        return Reason(LABEL_GAP, f"{feed} began only at {moment(gap.end)}, so earlier labels are missing")
    return Reason(LABEL_GAP, f"{feed} has a gap from {moment(gap.start)} to {moment(gap.end)}")


class Feeds:
    """Keep one and ask it often: it reads only what is new."""

    def __init__(self, ledger: Reader) -> None:
        self._ledger = ledger
        self._maturity = int(ledger.config.labels.maturity)
        self._max_silence = {feed.name: feed.max_silence for feed in ledger.config.labels.feeds}
        self._version: Version | None = None
        self._last: Coverage | None = None
        self._grounds: tuple[int, list[Gap], list[str]] = DAWN, [], []
        self._pulses: dict[str, Pulse] = {}
        self._arrivals: dict[int, Arrivals] = {}
        self._verdicts: dict[tuple[str, int], bool] = {}

    def coverage(self, as_of: int) -> Coverage:
        """From the events stamped up to `as_of`, which is rounded down to five minutes."""
        self._read()
        judged, notes = as_of // ACTIVITY_PERIOD * ACTIVITY_PERIOD, self._ledger.notes
        lost = [gap for gap in self._ledger.gaps if gap.start < as_of]
        grounds = (min(notes.replayed_through, judged), lost, self._arriving(judged, as_of))
        if self._last is None or (self._last.as_of, self._grounds) != (judged, grounds):
            self._last, self._grounds = self._judge(judged, *grounds), grounds
        return replace(self._last, as_of=as_of)

    def _arriving(self, judged: int, as_of: int) -> list[str]:
        """The feeds whose first labels came after `judged`, and brought their backlog."""
        scores = self._pulses.get(SCORES_FEED, _SILENT).through(judged)
        return [
            feed
            for feed, pulse in self._pulses.items()
            if len(scores.times)
            and pulse.times[:1].tolist() == [judged + ACTIVITY_PERIOD]
            and brought_backlog(self._ledger, feed, scores, as_of, as_of)
        ]

    def _judge(self, judged: int, replayed: int, lost: Sequence[Gap], arriving: Sequence[str]) -> Coverage:
        pulses = {feed: pulse.through(judged) for feed, pulse in self._pulses.items()}
        scores = pulses.pop(SCORES_FEED, _SILENT)
        heard = {feed: pulse for feed, pulse in pulses.items() if len(pulse.times)}
        arrivals = cache(lambda: self._arrivals_by(judged, scores))

        # Files bring their labels as one feed or in a column, whichever feeds the config lists for `run`.
        from_files = {*heard, *arriving} & set(self._ledger.notes.replayed_feeds)
        labelled_files = replayed > DAWN and (bool(from_files) or self._labels_in_column())
        feeds = []
        for feed in sorted({*heard, *self._max_silence}):
            expected_from = replayed if labelled_files and feed not in from_files else DAWN
            retired = feed not in self._max_silence and replayed < judged
            if feed in heard or expected_from < judged:
                rhythm = Rhythm(heard.get(feed, _SILENT), scores, self._maturity, self._max_silence.get(feed))
                gaps = [] if feed in arriving else self._gaps(feed, rhythm, expected_from, judged, arrivals)
                gaps = [gap for gap in gaps if not (retired and gap.end == DUSK)]
                gaps += [gap for gap in lost if gap.feed == feed]
                feeds.append(_health(feed, rhythm, gaps))
        return Coverage(judged, feeds, arrivals)

    def _gaps(
        self, feed: str, rhythm: Rhythm, expected_from: int, as_of: int, arrivals: Callable[[], Arrivals]
    ) -> list[Gap]:
        scores, times = rhythm.scores, rhythm.labels.times
        if not len(scores.times):
            return []
        start = max(expected_from, int(scores.times[0]) - ACTIVITY_PERIOD)
        if not len(times):
            waited = scores.flowing(start, as_of) > (rhythm.max_silence or 0)
            if not rhythm.max_silence:
                waited = (
                    scores.times[-1] - start > self._maturity and scores.events(start, as_of) >= _REAL_TRAFFIC
                )
            return [Gap(feed, start, DUSK, NEVER_HEARD)] if waited else []

        gaps = []
        backlog = partial(brought_backlog, self._ledger, feed, scores, int(times[0]), as_of)
        if (
            times[0] - start > rhythm.shortest_gap
            and times[0] - start > rhythm.limit(len(times) - 1)  # spares reading the arrivals
            and rhythm.began_late(start, as_of, *arrivals().shares(feed), backlog)
        ):
            gaps.append(Gap(feed, start, int(times[0]) - ACTIVITY_PERIOD, BEGAN_LATE))
        for index in np.flatnonzero(rhythm.labels.silences > rhythm.shortest_gap).tolist():
            final = int(times[index + 1]) + CATCH_UP_TIME
            verdict = self._verdicts.get((feed, final)) if final <= as_of else None
            if verdict is None:
                verdict = rhythm.is_gap(index, as_of)
                if final <= as_of:
                    self._verdicts[feed, final] = verdict
            if verdict:
                gaps.append(Gap(feed, int(times[index]), int(times[index + 1]) - ACTIVITY_PERIOD, HOLE))
        if rhythm.is_gap(len(times) - 1, as_of):
            gaps.append(Gap(feed, int(times[-1]), DUSK, STOPPED))
        return gaps

    def _read(self) -> None:
        """Reads on from the earliest new event, and forgets what was judged on anything after it."""
        earliest = DAWN if self._version is None else self._ledger.earliest_after(self._version)[1]
        self._version = self._ledger.version
        if earliest == DUSK:
            return
        activity = self._ledger.activity(earliest - 1)
        activity = activity.filter(pc.greater(activity["events"], 0))
        for (feed,), own in split(activity, ["feed"]).items():
            old = self._pulses.get(feed, _SILENT).through(earliest - 1)
            self._pulses[feed] = old.followed_by(own["period"].to_numpy(), own["events"].to_numpy())
        if self._last and self._last.as_of >= earliest:
            self._last = None
        self._arrivals = {end: arrivals for end, arrivals in self._arrivals.items() if end < earliest}
        self._verdicts = {key: verdict for key, verdict in self._verdicts.items() if key[1] < earliest}

    def _labels_in_column(self) -> bool:
        counts = self._ledger.notes.counts
        in_feeds = sum(pulse.before[-1] for feed, pulse in self._pulses.items() if feed != SCORES_FEED)
        return bool(counts["labels"] > in_feeds)

    def _arrivals_by(self, as_of: int, scores: Pulse) -> Arrivals:
        refresh = min(max(self._maturity // 30, ACTIVITY_PERIOD), DAY)
        end = as_of // refresh * refresh
        if end not in self._arrivals:
            first = int(scores.times[0]) - refresh if len(scores.times) else DAWN
            start = max(end + refresh - self._ledger.config.kept_for, first)
            self._arrivals = {end: Arrivals.read(self._ledger, Span(start, end, end))}
        return self._arrivals[end]


def _health(feed: str, rhythm: Rhythm, gaps: list[Gap]) -> FeedHealth:
    in_order = tuple(sorted(gaps, key=lambda gap: gap.start))
    if (last := len(rhythm.labels.times) - 1) < 0:
        return FeedHealth(feed, None, None, rhythm.max_silence, in_order)
    return FeedHealth(
        feed, int(rhythm.labels.times[-1]), rhythm.usual(last) or None, rhythm.limit(last), in_order
    )

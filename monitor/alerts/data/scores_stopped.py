"""ScoresStopped: by event time where labels or later scores show the silence, and by the wall clock."""

from collections.abc import Iterator, Sequence
from typing import Any

from monitor.alerts.data.silences import SCORES_MEMORY, SHORTEST_OUTAGE, ScoreRhythm, pulse_of
from monitor.alerts.detector import Detector, Finding
from monitor.events.schema import SCORES_FEED
from monitor.ledger.activity import ACTIVITY_PERIOD
from monitor.ledger.notes import Version
from monitor.ledger.reader import Reader
from monitor.sources.source import Reading
from monitor.times import DAWN, DUSK, MINUTE
from monitor.windows.models.lineage import Lineages
from monitor.wording import duration, moment, quantity

_NAME = "ScoresStopped"
_PATIENCE = 2 * MINUTE  # with a source that cannot be read; a broker restarts within it


class ScoresStopped(Detector):
    """Its state:

    last     the end of the newest period with scores, as of the last tick
    silent   whether ticks have found an outage that is not over
    paged    while the wall clock has found one: the messages read by then, and if the source was at fault
    excused  ticks up to here belong to an outage that the wall clock has already seen end
    """

    names = (_NAME,)
    period = ACTIVITY_PERIOD

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self._limit = self.config.alerts.scores_silence
        self._troubled_since: int | None = None
        self._latest: tuple[Version, ScoreRhythm] | None = None

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        last = self.state.get("last", ticks[0] - ACTIVITY_PERIOD)
        rhythm = self._rhythm(last, ticks[-1], ticks[-1])
        times = rhythm.pulse.times
        if self.state.get("silent") and len(resumed := times[times > last]):
            self.state["silent"] = False
            yield Finding(max(int(resumed[0]), ticks[0]), _NAME, firing=False)
        for start, end in rhythm.outages(ticks[-1]):
            if end > self.state.get("excused", DAWN) and (tick := rhythm.first_sign(ticks, start, end)):
                yield Finding(tick, _NAME, True, _silence(rhythm, start, tick - start))
                self.state["silent"] = end == ticks[-1]
                if end < ticks[-1]:
                    yield Finding(end + ACTIVITY_PERIOD, _NAME, firing=False)
        self.state["last"] = int(times[-1]) if len(times) else last

    def watch(self, reading: Reading, wall_clock: int, now: int | None) -> Iterator[Finding]:
        time = wall_clock if now is None else now
        read = sum(
            self.ledger.notes.counts[name] for name in ("scores", "duplicate_scores", "expired_scores")
        )
        self._troubled_since = (self._troubled_since or wall_clock) if reading.problem else None
        if self._troubled_since is not None:
            if wall_clock - self._troubled_since >= min(self._limit or _PATIENCE, _PATIENCE):
                self.state.setdefault("paged", {"read": read, "unreadable": True})
                since = moment(self._troubled_since)
                yield Finding(time, _NAME, True, f"Nothing could be read since {since}. {reading.problem}")
        elif summary := self._silent(reading, wall_clock):
            self.state["paged"] = {"read": read, "unreadable": False}
            yield Finding(time, _NAME, True, summary)
        # A restart alone shows nothing: it takes a score, or an answer from a broker that had given none.
        elif (paged := self.state.get("paged")) and (
            read > paged["read"] or (paged["unreadable"] and reading.lag)
        ):
            del self.state["paged"]
            if read > paged["read"]:
                times = self._latest_rhythm().pulse.times
                self.state.update(excused=int(times[-1]) if len(times) else DAWN, silent=False)
            if not self.state.get("silent"):
                yield Finding(time, _NAME, firing=False)

    def _silent(self, reading: Reading, wall_clock: int) -> str | None:
        """Scores that wait behind a backlog, however old, have not stopped."""
        lasted = wall_clock - reading.heard_at.get(SCORES_FEED, wall_clock)
        waiting = any(lag for (topic, _), lag in reading.lag.items() if topic == self.config.scores.topic)
        if waiting or lasted < (self._limit or SHORTEST_OUTAGE):
            return None
        rhythm = self._latest_rhythm()
        if not len(times := rhythm.pulse.times):
            return f"No score has come from the topic {self.config.scores.topic} in {duration(lasted)}."
        last = int(times[-1])
        return _silence(rhythm, last, lasted) if rhythm.is_outage(last, last + lasted)[0] else None

    def _latest_rhythm(self) -> ScoreRhythm:
        if self._latest is None or self._latest[0] != self.ledger.version:
            rhythm = self._rhythm(self.state.get("last", DAWN + SCORES_MEMORY), DUSK, self.state.get("last"))
            self._latest = self.ledger.version, rhythm
        return self._latest[1]

    def _rhythm(self, last: int, through: int, judged: int | None) -> ScoreRhythm:
        pulse = pulse_of(self.ledger.activity(last - SCORES_MEMORY, through), SCORES_FEED)
        return ScoreRhythm(pulse, DUSK if judged is None else self.lineages.at(judged).first, self._limit)


def _silence(rhythm: ScoreRhythm, start: int, lasted: int) -> str:
    missing = round(float(rhythm.missing(start, start + lasted)[0]))
    usual = f" At least {quantity(missing)} would usually have come by now." if missing else ""
    return (
        f"No score has come for {duration(lasted)}; the last was stamped just before {moment(start)}.{usual}"
    )

"""What the views rest on and that changes slowly. It is kept until its time is up, or a late event comes."""

from dataclasses import dataclass, field

from monitor.events.batch import Gap
from monitor.ledger.cells import Span
from monitor.ledger.reader import Reader
from monitor.times import HOUR
from monitor.windows.estimates.lessons import Lessons, lesson_period
from monitor.windows.estimates.past import Past
from monitor.windows.feeds.coverage import Coverage, Feeds
from monitor.windows.models.comparison import ModelComparison, compare_models
from monitor.windows.models.lineage import Lineage, Lineages


@dataclass(frozen=True)
class Moment:
    now: int
    coverage: Coverage
    lineage: Lineage
    lessons: Lessons
    _hiding: dict[Span, Gap | None] = field(default_factory=dict)

    def hiding(self, span: Span) -> Gap | None:
        if span not in self._hiding:
            self._hiding[span] = self.coverage.hiding(span)
        return self._hiding[span]


class Background:
    def __init__(self, ledger: Reader) -> None:
        self._ledger = ledger
        self._period = lesson_period(ledger.config)
        self._past = Past(ledger, self._period)
        self._feeds, self._lineages = Feeds(ledger), Lineages(ledger)
        self._version = ledger.version
        self._moment: Moment | None = None
        self._taught: tuple[object, ...] = ()
        self._comparisons: list[ModelComparison] | None = None

    def at(self, now: int) -> Moment:
        last, notes = self._moment, self._ledger.notes
        if last and (last.now, self._version) == (now, self._ledger.version):
            return last
        earliest_score, earliest = self._ledger.earliest_after(self._version)
        self._version = self._ledger.version
        if last and earliest_score <= last.now // HOUR * HOUR:
            self._lineages = Lineages(self._ledger)
        lineage, time = self._lineages.at(now), now // self._period * self._period
        taught = (time, lineage.models, len(notes.gaps), min(notes.replayed_through, time))
        if last and taught == self._taught and earliest > time:
            lessons = last.lessons
        else:
            lessons = Lessons(self._ledger, self._past, self._feeds.coverage(time), lineage)
            self._taught, self._comparisons = taught, None
        self._moment = Moment(now, self._feeds.coverage(now), lineage, lessons)
        return self._moment

    def comparisons(self, now: int) -> list[ModelComparison]:
        """On the longest mature window, as it stood when the lessons were last learned."""
        present, config = self.at(now), self._ledger.config
        if self._comparisons is None:
            time = present.lessons.time
            end = time - config.labels.maturity
            span = Span(max(end - max(config.windows), present.lessons.kept_from), end, time)
            self._comparisons = compare_models(
                self._ledger, span, present.lineage, self._feeds.coverage(time)
            )
        return self._comparisons

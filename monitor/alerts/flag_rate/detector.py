"""FlagRateShift: which rhythm each model is held to, and its incidents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from monitor import wording
from monitor.alerts.baseline import baseline_span
from monitor.alerts.detector import Detector, Finding, Waiting
from monitor.alerts.flag_rate.counts import Counts, FlagCounts, local_starts, main_threshold, reach
from monitor.alerts.flag_rate.evidence import MEMORY, next_calm, next_shift
from monitor.alerts.flag_rate.rhythm import DAYS_FOR_WEEKDAYS, PERIOD, FlagRhythm
from monitor.alerts.flag_rate.summary import Shift
from monitor.config.alerts import PinnedDates
from monitor.ledger.cells import Grouping, Span, of_model
from monitor.ledger.reader import Reader
from monitor.times import DAWN, DAY, DUSK, HOUR, WEEK, rounded_up
from monitor.windows.models.lineage import Lineage, Lineages

_NAME = "FlagRateShift"
_LEAST_FLAGS = 20  # that teach a rhythm
_LONGEST_LESSON = 8 * WEEK


@dataclass
class _Watch:
    """One model."""

    due: int  # when it next learns
    rhythm: FlagRhythm | None = None
    first: int = DAWN  # the time of its first transaction
    cut: float | None = None
    held_to: str | None = None  # the model whose rhythm it has taken over
    presumed: bool = False  # it is too new to be known as that model's successor
    overrun: bool = False  # the baseline had too few flags, so it goes on until it has them
    shift: float | None = None  # the ratio at which it fired, while it is firing
    # For each period since it last fired, resolved or changed its cut.
    rows: list[int] = field(default_factory=list)
    flags: list[int] = field(default_factory=list)


class FlagRateShift(Detector):
    names = (_NAME,)
    period = PERIOD

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self._watches = {
            model: _Watch(**saved | {"rhythm": saved["rhythm"] and FlagRhythm(**saved["rhythm"])})
            for model, saved in state.get("models", {}).items()
        }
        self._zone = self.config.scores.timezone
        self._most = 2 * self.config.limits.models

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        """Takes the ticks in runs, within which nothing is learned and no model or threshold changes."""
        start = ticks[0] - PERIOD
        while start < ticks[-1]:
            lineage = self.lineages.at(start)
            yield from self._prepare(start, lineage)
            end = min([ticks[-1], *(watch.due for watch in self._watches.values())])
            hours = range(start // HOUR * HOUR + HOUR, end, HOUR)
            end = next((hour for hour in hours if self.lineages.at(hour) is not lineage), end)
            if any(watch.rhythm for watch in self._watches.values()):
                yield from self._judge(start, end, lineage)
            start = end
        self.state["models"] = {
            model: vars(watch) | {"rhythm": watch.rhythm and vars(watch.rhythm)}
            for model, watch in self._watches.items()
        }

    def waiting(self) -> Iterator[Waiting]:
        for model, watch in self._watches.items():
            if watch.rhythm is None:
                yield Waiting(
                    _NAME, model, f"it is learning the usual flag rate until {wording.date(watch.due)}"
                )

    def _prepare(self, now: int, lineage: Lineage) -> Iterator[Finding]:
        baseline = self.config.alerts.model_dump_json(include={"baseline"})
        repinned, self.state["baseline"] = self.state.get("baseline") != baseline, baseline
        for model, known in lineage.models.items():
            if known.role != "retired" and (model in self._watches or len(self._watches) < self._most):
                watch = self._watches.setdefault(model, _Watch(due=now))
                if watch.rhythm is None and watch.first != known.first:  # it began with a stray timestamp
                    watch.due, watch.overrun = now, False
                watch.first, pinned = known.first, self.config.alerts.baseline
                own = isinstance(pinned, PinnedDates) and known.first < pinned.span[1]
                if repinned and (own or watch.held_to is None):
                    watch.due, watch.rhythm, watch.held_to, watch.presumed = now, None, None, False
                elif known.replaces and not own:
                    self._take_over(model, known.replaces, now)
        for model, watch in list(self._watches.items()):
            if lineage.role(model) == "retired":
                del self._watches[model]
            elif watch.due <= now:
                if watch.presumed:  # and it has replaced nothing after all
                    watch.rhythm, watch.held_to, watch.presumed = None, None, False
                    yield from self._give_up(model, watch, now)
                if model not in lineage.models:
                    del self._watches[model]
                    continue
                self._learn(model, watch, now)
                if watch.rhythm is None:
                    yield from self._give_up(model, watch, now)
        for change in lineage.changes[self.state.get("changes", 0) :]:
            moved = self._watches.get(change.model)
            its_main = moved and (
                moved.cut == change.old or lineage.models[change.model].threshold == change.new
            )
            if change.kind == "threshold" and moved and its_main:
                self._move_cut(change.model, moved, float(change.new), now)
        self.state["changes"] = len(lineage.changes)

    def _give_up(self, model: str, watch: _Watch, now: int) -> Iterator[Finding]:
        """What it was held to no longer applies."""
        if watch.shift:
            yield Finding(now, _NAME, firing=False, model=model)
        watch.shift, watch.rows, watch.flags = None, [], []

    def _take_over(self, model: str, replaced: str, now: int) -> None:
        """A release is held to the flag rate of the model before it, each at its own threshold."""
        watch, old = self._watches[model], self._watches.get(replaced)
        if old and old.rhythm and (watch.presumed or watch.held_to != replaced):
            if not watch.presumed:
                watch.rows, watch.flags = [], []
            watch.rhythm, watch.cut = old.rhythm, main_threshold(self.ledger, model, now)
            watch.held_to, watch.presumed, watch.due = replaced, False, DUSK

    def _learn(self, model: str, watch: _Watch, now: int) -> None:
        """After two weeks, and again at the end of the baseline."""
        start, end = baseline_span(self.config.alerts, watch.first)
        end = max(end, rounded_up(max(watch.first, start) + DAY, HOUR))
        if now < (early := min(start + DAYS_FOR_WEEKDAYS * DAY, end)):
            watch.due = early
            return
        watch.due = end if now < end else DUSK
        if watch.shift and watch.rhythm:
            return  # an incident must not become the baseline
        end, watch.overrun = now if watch.overrun else min(end, now), False
        cut = main_threshold(self.ledger, model, now // HOUR * HOUR)
        cut = watch.cut if cut is None else cut
        if end - max(start, now - self.config.kept_for) >= min(end - start, WEEK, self.config.kept_for):
            rhythm = self._rhythm(model, cut, start, end, now)
        else:
            rhythm = self._rhythm_of_expired(model, cut, Span(start, end), now)
        if rhythm:
            if cut != watch.cut:
                watch.rows, watch.flags = [], []
            watch.rhythm, watch.cut = rhythm, cut
        elif watch.rhythm is None and watch.due == DUSK:
            watch.due = now + max((now - start) // (4 * DAY), 1) * DAY
            watch.overrun = True

    def _rhythm(self, model: str, cut: float | None, start: int, end: int, now: int) -> FlagRhythm | None:
        start = self._kept_from(max(start, end - _LONGEST_LESSON), now)
        return self._fitted(FlagCounts(self.ledger, start, end, [cut]).of(model, cut), end)

    def _fitted(self, counts: Counts, end: int) -> FlagRhythm | None:
        if counts.flags.sum() < _LEAST_FLAGS:
            return None
        local, busy = local_starts(end, len(counts.rows), self._zone), counts.rows > 0
        return FlagRhythm.learned(local[busy], counts.rows[busy], counts.flags[busy])

    def _kept_from(self, start: int, now: int) -> int:
        return rounded_up(max(start, now - self.config.kept_for), PERIOD)

    def _rhythm_of_expired(
        self, model: str, cut: float | None, baseline: Span, now: int
    ) -> FlagRhythm | None:
        """What is left of the baseline, its daily summaries, gives the level; recent rows the shape."""
        shape = self._rhythm(model, cut, now - 4 * WEEK, now, now)
        cells = of_model(
            self.ledger.history(baseline, Grouping(cells=None if cut is None else (cut,))), model
        )
        flags = cells["rows"].to_numpy()[reach(cells, cut)].sum()
        if shape is None or flags < _LEAST_FLAGS:
            return shape
        return replace(shape, level=float(flags / cells["rows"].to_numpy().sum()))

    def _move_cut(self, model: str, watch: _Watch, cut: float, now: int) -> None:
        """Reads the last weeks at the new threshold, less whatever drift they show at the old one."""
        if watch.rhythm is None or watch.shift:
            return
        counts = FlagCounts(self.ledger, self._kept_from(now - 4 * WEEK, now), now, [watch.cut, cut])
        old = counts.of(model, watch.cut)
        if old.flags.any() and (rhythm := self._fitted(counts.of(model, cut), now)):
            expected = old.rows @ watch.rhythm.rate(local_starts(now, len(old.rows), self._zone))
            watch.rhythm = replace(rhythm, level=float(rhythm.level * expected / old.flags.sum()))
            watch.cut, watch.rows, watch.flags = cut, [], []

    def _judge(self, start: int, end: int, lineage: Lineage) -> Iterator[Finding]:
        counts = FlagCounts(self.ledger, start, end, {watch.cut for watch in self._watches.values()})
        live = [name for name, known in lineage.models.items() if known.role == "live"]
        # A release takes an hour or two to be recognised, which is too long to wait for a page.
        if len(live) == 1 and (only := self._watches.get(live[0])) and only.rhythm:
            for first, model in counts.firsts():
                new_name = model not in lineage.models and model not in self._watches
                if new_name and len(self._watches) < self._most:
                    self._watches[model] = _Watch(first + DAY, only.rhythm, held_to=live[0], presumed=True)
        for model, watch in self._watches.items():
            if watch.rhythm:
                new = counts.of(model, watch.cut)
                if watch.presumed and watch.held_to:
                    alone = counts.of(watch.held_to, None).rows == 0
                    began = 0 if watch.rows else int(np.argmax(new.rows > 0))
                    new = Counts((new.rows * alone)[began:], (new.flags * alone)[began:])
                yield from self._turns(model, watch, watch.rhythm, new, end)

    def _turns(
        self, model: str, watch: _Watch, rhythm: FlagRhythm, new: Counts, end: int
    ) -> Iterator[Finding]:
        factor, judged = self.config.alerts.flag_rate_factor, len(watch.rows)
        rows, flags = np.append(watch.rows, new.rows), np.append(watch.flags, new.flags)
        expected = rows * rhythm.rate(local_starts(end, len(rows), self._zone))
        while turn := (
            next_calm(flags, expected, judged, rhythm, factor, watch.shift)
            if watch.shift
            else next_shift(flags, expected, judged, rhythm, factor)
        ):
            start, stop = (end - (len(rows) - index) * PERIOD for index in (turn.start, turn.stop))
            if watch.shift:
                yield Finding(stop, _NAME, firing=False, model=model)
            else:
                sums = (float(each[turn.start : turn.stop].sum()) for each in (rows, flags, expected))
                span = Span(start, stop, DAWN)
                yield Shift(
                    self.ledger, model, watch.held_to, watch.cut, span, rhythm.clustering, *sums
                ).finding()
            watch.shift = None if watch.shift else turn.ratio
            rows, flags, expected, judged = rows[turn.stop :], flags[turn.stop :], expected[turn.stop :], 0
        watch.rows, watch.flags = (each[-MEMORY:].astype(int).tolist() for each in (rows, flags))

"""The alerts that rest on labels: it finds each model's baseline and recent cohorts, and has them judged."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from monitor.alerts.baseline import BaselineFigures, outcome_source, tally_of, whole_days_from
from monitor.alerts.daily import DailyDetector, Memory
from monitor.alerts.decay import inversion, stale
from monitor.alerts.decay.cohorts import Cohorts, Days
from monitor.alerts.decay.gauges import GAUGES
from monitor.alerts.decay.hearing import Hearing
from monitor.alerts.decay.outcome_baseline import OutcomeBaseline
from monitor.alerts.decay.trial import lookbacks
from monitor.arrays import Flags, Integers
from monitor.ledger.cells import Span
from monitor.ledger.queries.cohorts import ALL_TRAFFIC, Reign, Selection
from monitor.ledger.reader import Reader
from monitor.times import DAWN, DAY, DUSK, HOUR
from monitor.windows.blocking import blocks_undeclared
from monitor.windows.feeds.coverage import Coverage, Feeds, gap_reason
from monitor.windows.models.lineage import Change, Lineage, Lineages
from monitor.wording import date

_TEACHING_DAYS = 40  # beyond maturity


class Decay(DailyDetector):
    names = (*GAUGES, inversion.NAME, stale.NAME)
    pins_clear = tuple(GAUGES)

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self._feeds = Feeds(ledger)
        oldest = -(-self.config.labels.maturity // DAY)
        lengths = lookbacks(oldest)
        kept = max(oldest + _TEACHING_DAYS, int(lengths[-1]))
        self._kept = kept * DAY
        self._spans = (np.arange(kept)[::-1, None] < lengths).astype(np.float64)
        self._span, self._version = Span(DAWN, DAWN), ledger.version
        self._cohorts: dict[Selection, Cohorts] = {}
        self._baselines: dict[tuple[str, tuple[int, ...]], OutcomeBaseline] = {}
        self._figures: dict[str, tuple[Any, BaselineFigures]] = {}

    def begin(self, ticks: Sequence[int]) -> None:
        self._span, self._cohorts = Span(ticks[0] - self._kept, ticks[-1], ticks[-1]), {}
        # Late labels are left out, so only an event stamped before a baseline is mature can change it.
        (_, earliest), self._version = self.ledger.earliest_after(self._version), self.ledger.version
        self._baselines = {key: it for key, it in self._baselines.items() if it.mature_at < earliest}

    def baselines(self) -> list[BaselineFigures]:
        held = {
            model: it.notes["held_to"] for model, it in sorted(self.memories.items()) if "held_to" in it.notes
        }
        for model, (owner, starts, threshold, mature) in held.items():
            if model not in self._figures or self._figures[model][0] != held[model]:
                baseline = OutcomeBaseline(self.ledger, owner, tuple(starts))
                self._figures[model] = held[model], baseline.figures(model, threshold, mature)
        return [self._figures[model][1] for model in held]

    def judge(self, model: str, lineage: Lineage, tick: int, memory: Memory) -> None:
        coverage = self._feeds.coverage(tick)
        baseline = self._baseline(model, lineage, tick, coverage)
        if baseline and self._restarts(model, lineage, tick, baseline):
            baseline = self._baseline(model, lineage, tick, coverage)

        selection = Selection(
            _reigns(lineage, model), baseline.selection.scopes if baseline else (ALL_TRAFFIC,)
        )
        if selection not in self._cohorts:
            self._cohorts[selection] = Cohorts(self.ledger, self._span, selection)
        days = self._cohorts[selection].at(tick, tick - self._kept, tick)
        clean = coverage.clean(days.starts, days.starts + DAY, tick)
        took_over = [it.time for it in lineage.changes if it.kind == "model" and it.model == model]
        own = days.starts >= (whole_days_from(took_over[-1]) if took_over else DAWN)

        if inversion.NAME in self.on:
            inversion.judge_inversion(model, days, clean & own, self._spans, memory)
        if stale.NAME in self.on:
            stale.judge_threshold(self.ledger, model, lineage, coverage, memory)
        if baseline is None:
            return
        thresholds, which, steady = _thresholds(lineage, model, baseline, days)
        starts = memory.notes["held_to"][1]
        memory.notes["held_to"] = [baseline.model, starts, thresholds[which[-1]], tick >= baseline.mature_at]
        standards = [baseline.standard(threshold, tick) for threshold in thresholds]
        own &= steady & (days.starts >= baseline.span.end)
        undeclared = partial(self._blocks_undeclared, model, tick)
        hearing = Hearing(model, tick, days, clean, own, self._spans, baseline, standards, which, undeclared)
        gap = None if clean[-1] else coverage.hiding(Span(tick - DAY, tick, tick))
        for name in GAUGES:
            if gap:
                memory.waiting[name] = gap_reason(gap).text
            elif name in self.on:
                hearing.judge(name, memory)

    def _baseline(
        self, model: str, lineage: Lineage, tick: int, coverage: Coverage
    ) -> OutcomeBaseline | None:
        memory = self.memories[model]
        restarts = {name: it.notes["restart"] for name, it in self.memories.items() if "restart" in it.notes}
        source = outcome_source(self.config.alerts, lineage, model, restarts)
        owner, starts, _, mature = memory.notes.pop("held_to", (None, [], None, False))
        if not (mature and owner == source.model and starts[0] >= source.start):
            candidates = np.arange(source.start, min(source.latest_end, tick), DAY)
            wanted = (source.end - source.start) // DAY
            starts = candidates[coverage.clean(candidates, candidates + DAY, tick)][:wanted].tolist()
            if not starts or (len(starts) < wanted and tick < source.latest_end):
                gap = (
                    coverage.hiding(Span(source.start, min(source.end, tick), tick))
                    if len(candidates)
                    else None
                )
                due = max(source.end, tick + (wanted - len(starts)) * DAY)
                reason = f"the baseline is not complete until {date(due)}"
                if gap:
                    reason = f"the baseline lacks days with labels: {gap_reason(gap).text}"
                memory.waiting |= dict.fromkeys(GAUGES, reason)
                return None
        memory.notes["held_to"] = [source.model, starts, None, mature]
        if (key := (source.model, tuple(starts))) not in self._baselines:
            self._baselines[key] = OutcomeBaseline(self.ledger, *key)
        return self._baselines[key]

    def _restarts(self, model: str, lineage: Lineage, tick: int, baseline: OutcomeBaseline) -> bool:
        """Gives the model a baseline of its own, if a change of threshold has left this one unreadable."""
        memory, known = self.memories[model], lineage.models[model]
        moves = _moves(lineage, model, baseline.span.start)
        if not moves or memory.notes.get("restart", DAWN) >= whole_days_from(moves[-1].time):
            return False
        if baseline.model != model:
            # Another model's scores cannot be cut at this one's threshold. A release that has proved no worse
            # goes over to its own first weeks; any other stays held to the outcomes of the one before.
            own_end = outcome_source(self.config.alerts, lineage, model, {model: known.first}).end
            if moves[-1].time < own_end or memory.open.keys() & GAUGES:
                return False
            memory.notes["restart"] = known.first
        elif known.threshold is None or baseline.hides_outcomes_below(known.threshold, tick):
            memory.notes["restart"] = whole_days_from(moves[-1].time)
        else:
            return False
        del memory.notes["held_to"]
        return True

    def _blocks_undeclared(self, model: str, tick: int, since: int) -> bool:
        tally = tally_of(self.ledger, model, Span(since, tick, tick))
        return blocks_undeclared(tally, self.config.labels.silence_is_legit)


def _reigns(lineage: Lineage, model: str) -> tuple[Reign, ...]:
    """The days before a model took over are those of the models before it, which teach it their delay."""
    reigns, end = [], DUSK
    for name in lineage.line(model):
        replaced = lineage.models[name].replaces
        took_over = next((it.time for it in lineage.changes if (it.old, it.new) == (replaced, name)), DAWN)
        reigns.append(Reign(name, start := min((took_over + HOUR) // DAY * DAY, end), end))
        end = start
    return tuple(reigns)


def _moves(lineage: Lineage, model: str, after: int) -> list[Change]:
    return [
        it
        for it in lineage.changes
        if it.kind == "threshold" and it.model == model and it.time > after + HOUR
    ]


def _thresholds(
    lineage: Lineage, model: str, baseline: OutcomeBaseline, days: Days
) -> tuple[list[float | None], Integers, Flags]:
    """Where to read the baseline, which of those holds for each day, and the days that had only one."""
    moves = _moves(lineage, baseline.model, baseline.span.start)
    last = lineage.models[baseline.model].threshold
    if baseline.model != model or not moves or last is None:
        return [last if moves else None], np.zeros(len(days.starts), np.intp), np.ones(len(days.starts), bool)
    times = np.array([move.time for move in moves])
    at_start, at_end = (np.searchsorted(times, days.starts + within) for within in (HOUR, DAY - HOUR))
    in_force = np.array([moves[0].old, *(move.new for move in moves)], np.float64)[at_start]
    thresholds, which = np.unique(in_force, return_inverse=True)
    return thresholds.tolist(), which, at_start == at_end

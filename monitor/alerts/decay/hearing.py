"""One model at one tick: its recent cohorts beside its baseline, and what each gauge makes of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.alerts.daily import Incident, Memory
from monitor.alerts.decay import verdict
from monitor.alerts.decay.cohorts import PRICED, WEIGHT, Days
from monitor.alerts.decay.gauges import COST_BY_COUNTS, GAUGES, Gauge
from monitor.alerts.decay.outcome_baseline import DECLINED_UNKNOWN, OutcomeBaseline, Standard
from monitor.alerts.decay.outlook import Outlook
from monitor.alerts.decay.pace import Pace
from monitor.alerts.decay.summary import decay_summary
from monitor.alerts.decay.trial import Norm, Trial
from monitor.alerts.decay.verdict import Worse
from monitor.arrays import Flags, Floats, Integers
from monitor.metrics.curve import FN
from monitor.times import DAWN, DAY, WEEK
from monitor.windows.blocking import UNDECLARED_BLOCKING

_UNTAUGHT = 2 * WEEK  # the newest days do not teach the delay that they are judged by


@dataclass
class Hearing:
    model: str
    tick: int
    days: Days
    clean: Flags  # by day: no label gap spoils it
    own: Flags  # by day: it is this model's, after the baseline, and under one threshold
    spans: Floats
    baseline: OutcomeBaseline
    standards: Sequence[Standard]  # one for each threshold
    which: Integers  # of them, by day
    blocks_undeclared: Callable[[int], bool]  # since that time

    def judge(self, name: str, memory: Memory) -> None:
        gauge, incident = GAUGES[name], memory.open.get(name)
        usable = self.clean & self.own & (self.days.starts >= memory.since.get(name, DAWN))
        if gauge.needs_flags:
            usable &= self.days.flags_known
        if lack := self.standards[self.which[-1]].lack(gauge) or self._lack(gauge):
            memory.waiting[name] = lack
            return
        if incident and self._closes(name, incident, usable, memory):
            return
        if incident and not incident.scope[0]:
            return
        trial = self._trial(gauge, usable, cautious=True)
        if not trial.ripe[0].any():
            memory.waiting.setdefault(name, "too few of the labels of recent transactions are due yet")
        if incident and not (
            incident.scope in self._scopes and verdict.has_spread(trial, self._scopes.index(incident.scope))
        ):
            return
        if worse := self._worse(trial, usable, whole_only=incident is not None):
            onset = int(self._starts[worse.lookback])
            if gauge.needs_flags and self.blocks_undeclared(onset):
                memory.waiting[name] = UNDECLARED_BLOCKING.text
                return
            plain = self._trial(gauge, usable, cautious=False)
            priced = len(self.days.currencies | self.standards[0].days.currencies) <= 1
            summary = decay_summary(self.model, plain, worse, self.baseline, self.tick, priced)
            ratio = float(trial.ratio[worse.scope, worse.lookback])
            memory.open[name] = Incident(summary, onset, self._scopes[worse.scope], ratio)

    def _lack(self, gauge: Gauge) -> str | None:
        if gauge.needs_flags and not self.days.flags_known[-7:].any():
            return DECLINED_UNKNOWN
        if gauge is GAUGES["CostRise"] and self.standards[0].prices.rate.any():
            if len(self.days.currencies | self.standards[0].days.currencies) > 1:
                return "amounts are in unlike currencies; set figures.currency_rates"
            if not self.days.sums[PRICED].any():
                return "recent transactions have no amounts"
        return None

    def _worse(self, trial: Trial, usable: Flags, whole_only: bool) -> Worse | None:
        trials, allowed = [trial], np.ones(trial.ratio.shape, bool)
        if trial.gauge is GAUGES["CostRise"]:
            allowed = trial.ratio >= 1 + trial.gauge.matters
            trials += [self._trial(COST_BY_COUNTS, usable, cautious=True)] if allowed.any() else []
        supported: Floats | float = 0.0
        if trial.gauge is GAUGES["RecallDrop"] and trial.z()[0].max() > 2:
            supported = verdict.support(trial, verdict.caught_fall(trial, self.days.flags_known))
        found = [(worse, each) for each in trials for worse in verdict.candidates(each, allowed, supported)]
        for worse, each in sorted(found, key=lambda pair: not pair[0].scope):
            if not (whole_only and worse.scope) and not self._only_faster(each, worse):
                return worse
        return None

    def _only_faster(self, trial: Trial, worse: Worse) -> bool:
        if not trial.awaits_chargebacks:
            return False
        fall = verdict.caught_fall(trial, self.days.flags_known)[worse.scope, worse.lookback]
        return verdict.faster_reports_explain(trial, self.days, self._paces[FN], worse, float(fall))

    def _closes(self, name: str, incident: Incident, usable: Flags, memory: Memory) -> bool:
        if incident.scope not in self._scopes:  # no longer configured, or not in a new baseline
            memory.close(name, incident.onset)
            return True
        if not self.clean[-1]:
            return False
        scope = self._scopes.index(incident.scope)
        trial = self._trial(GAUGES[name], usable, cautious=False)
        full = ((usable & (self.days.traffic[scope] > 0)) @ self.spans) >= 0.8 * self.spans.sum(axis=0)
        lookback = verdict.recovered(trial, scope, incident.ratio, full, self._starts > incident.onset)
        if lookback is None:
            return False
        if trial.awaits_chargebacks and verdict.reports_have_slowed(trial, self.days, self._paces[FN], scope):
            return False
        memory.close(name, int(self._starts[lookback]))
        return True

    def _trial(self, gauge: Gauge, usable: Flags, *, cautious: bool) -> Trial:
        norm = Norm.by_day([standard.norm(gauge, cautious) for standard in self.standards], self.which)
        outlook = self._cautious_outlook if cautious else self._outlook
        return Trial(
            gauge, outlook, norm, self.standards[self.which[-1]].prices, usable, self.spans, cautious
        )

    @property
    def _scopes(self) -> tuple[tuple[str, str], ...]:
        return self.baseline.selection.scopes

    @cached_property
    def _starts(self) -> Integers:
        """By lookback."""
        return np.asarray(self.days.starts[np.argmax(self.spans, axis=0)])

    @cached_property
    def _paces(self) -> dict[int, Pace]:
        """Delay is no part of how good the model is, so it follows the last months and not the baseline."""
        taught = self.clean & (self.days.starts + DAY <= max(self.baseline.span.end, self.tick - _UNTAUGHT))
        paces = dict(self.baseline.standard(None, self.tick).paces)
        for outcome, pace in paces.items():
            if self.days.sums[WEIGHT, outcome, 0] @ taught > pace.learned_from[0] / 2:
                paces[outcome] = Pace.learned(self.days, outcome, taught)
        return paces

    @cached_property
    def _outlook(self) -> Outlook:
        return Outlook.of(self.days, self._paces)

    @cached_property
    def _cautious_outlook(self) -> Outlook:
        return self._outlook.without_sprees(self.days, self._paces[FN], self.clean)

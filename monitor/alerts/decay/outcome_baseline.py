"""The outcomes of the baseline's days, at any threshold, from before their labels have matured."""

from functools import cached_property

import numpy as np

from monitor.alerts.baseline import BaselineFigures, flagged_at, scopes_of
from monitor.alerts.decay.cohorts import PRICED, WEIGHT, Cohorts, Days
from monitor.alerts.decay.gauges import Gauge, Prices
from monitor.alerts.decay.outlook import Outlook
from monitor.alerts.decay.pace import Pace
from monitor.alerts.decay.trial import Norm
from monitor.arrays import Flags
from monitor.ledger.cells import Grouping, Span, as_tally
from monitor.ledger.queries.cohorts import DECLINED, Reign, Selection
from monitor.ledger.reader import Reader
from monitor.memo import remembered
from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.curve import FN, FRAUD, TP
from monitor.metrics.figures import Figures, Reason
from monitor.metrics.measure import measure
from monitor.metrics.reasons import NOT_MATURE
from monitor.metrics.rules import Costs
from monitor.times import DAY, rounded_up
from monitor.windows.blocking import BLINDED_KEYS, UNDECLARED_BLOCKING, blocks_undeclared
from monitor.windows.estimates.delay import LEAST_FRAUDS
from monitor.wording import date

DECLINED_UNKNOWN = "flagged payments are declined, and without `propensity` their outcome is unknown"
# Totals grow with the span, so they are no line to hold a window to.
_KEYS = [
    key
    for key, figure in CATALOGUE.items()
    if figure.unit != "count" and key not in ("cost", "optimal_cost", "score_psi")
]


class Standard:
    """The baseline at one threshold, as known at one tick."""

    def __init__(self, days: Days, chosen: Flags, costs: Costs | None) -> None:
        self.days, self._chosen, self._costs = days, chosen, costs
        self.paces = {outcome: Pace.learned(days, outcome, chosen) for outcome in days.arrivals}
        plain = Outlook.of(days, self.paces)
        self._outlooks = {False: plain, True: plain.without_sprees(days, self.paces[FN], chosen)}
        self.prices = Prices.of(costs, plain, chosen)

    @remembered
    def norm(self, gauge: Gauge, cautious: bool) -> Norm:
        return Norm.learned(gauge, self._outlooks[cautious], self.prices, self._chosen)

    def lack(self, gauge: Gauge) -> str | None:
        """Why it cannot serve for this gauge."""
        sums = self.days.sums[:, :, 0] @ self._chosen
        if gauge.figure == "cost_per_transaction":
            if self._costs is None:
                return "no costs are configured"
            if self.prices.rate.any() and not sums[PRICED].any():
                return "the baseline has no amounts"
        if gauge.needs_flags and 2 * self.days.flags_known[self._chosen].sum() < self._chosen.sum():
            return DECLINED_UNKNOWN
        caught, missed = (sums[WEIGHT, kind] / self.paces[kind].unit for kind in (TP, FN))
        if caught + missed < LEAST_FRAUDS:
            return (
                f"the baseline holds fewer than {LEAST_FRAUDS} frauds; lengthen alerts.baseline if that lasts"
            )
        if gauge.needs_flags and caught < LEAST_FRAUDS / 2:
            return "hardly any flagged transaction of the baseline is labelled fraud"
        return None


class OutcomeBaseline:
    def __init__(self, ledger: Reader, model: str, starts: tuple[int, ...]) -> None:
        """`starts` are those of its days."""
        self._ledger, self.model = ledger, model
        self.span = span = Span(starts[0], starts[-1] + DAY)
        self.mature_at = span.end + rounded_up(ledger.config.labels.maturity, DAY)
        self._starts = starts
        self._cohorts: dict[float | None, Cohorts] = {}
        self._standards: dict[float | None, tuple[int, Standard]] = {}

    @cached_property
    def selection(self) -> Selection:
        reign = Reign(self.model, self.span.start, self.span.end)
        return Selection((reign,), scopes_of(self._ledger, self.model, self.span))

    def standard(self, threshold: float | None, tick: int) -> Standard:
        """Without a threshold, as its transactions were flagged."""
        tick = min(tick, self.mature_at)
        if threshold not in self._cohorts:
            self._cohorts[threshold] = Cohorts(
                self._ledger, self.span, self.selection._replace(threshold=threshold)
            )
        if threshold not in self._standards or self._standards[threshold][0] != tick:
            days = self._cohorts[threshold].at(tick, self.span.start, self.span.end)
            chosen = np.isin(days.starts, self._starts) & (days.traffic[0] > 0)
            self._standards[threshold] = tick, Standard(days, chosen, self._ledger.config.rules.costs)
        return self._standards[threshold][1]

    def hides_outcomes_below(self, threshold: float, tick: int) -> bool:
        """Whether it declined, and so cannot know, payments that this threshold lets through."""
        then, now = (
            self.standard(each, tick).days.sums[WEIGHT, :, 0].sum(axis=-1) for each in (None, threshold)
        )
        return bool(then[DECLINED] - now[DECLINED] > 0.1 * now[FRAUD].sum())

    def figures(self, model: str, threshold: float | None, mature: bool) -> BaselineFigures:
        cells = self._ledger.history(self.span, Grouping(models=(self.model,), period=DAY, at_maturity=True))
        own = cells["model"].to_numpy() == self.model
        tally = as_tally(cells.filter(own & np.isin(cells["period"].to_numpy() - DAY, self._starts)))
        rules = self._ledger.config.rules
        withheld: dict[str, Reason] = {}
        if not mature:
            young = Reason(NOT_MATURE, f"its labels are still arriving, until {date(self.mature_at)}")
            withheld = {key: young for key in _KEYS if CATALOGUE[key].needs_labels}
        elif blocks_undeclared(tally, rules.silence_is_legit):
            withheld = {key: UNDECLARED_BLOCKING for key in _KEYS if key in BLINDED_KEYS}
        if threshold is not None:
            tally = flagged_at(tally, threshold)
        figures = measure(tally, rules, [key for key in _KEYS if key not in withheld])
        return BaselineFigures(
            model,
            self.model,
            self.span.start,
            self.span.end,
            Figures(figures.metrics, figures.withheld | withheld),
        )

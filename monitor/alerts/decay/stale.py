"""ThresholdStale: on mature weeks, as in the weekly review, another threshold would be clearly cheaper."""

import numpy as np

from monitor.alerts.baseline import flagged_at, tally_of
from monitor.alerts.daily import Incident, Memory
from monitor.arrays import Flags
from monitor.config.review import Review
from monitor.ledger.cells import Span
from monitor.ledger.reader import Reader
from monitor.metrics.catalogue import score_text
from monitor.metrics.cost import cost_changes, deployed_cost, usable_costs
from monitor.metrics.curve import Curve
from monitor.metrics.gap import fraud_stake
from monitor.metrics.normal import Z95
from monitor.metrics.reasons import Undefined
from monitor.metrics.scores import score_psi
from monitor.metrics.unknown import unknown_cells, with_stand_ins
from monitor.times import DAY, WEEK, rounded_up
from monitor.windows.blocking import blocks_undeclared
from monitor.windows.estimates.delay import LEAST_FRAUDS
from monitor.windows.feeds.coverage import Coverage, gap_reason
from monitor.windows.models.lineage import Lineage
from monitor.wording import about, date, percent

NAME = "ThresholdStale"
_LONGEST = 4 * WEEK
_MATTERS = 0.1  # of the cost: the whole interval must pass it to fire, and the estimate fall short to resolve
_LIMIT = 4.0  # standard errors, which also pays for picking the best of all thresholds
_CLUMP = 2.0
_SCORES_MOVED = 0.1  # a PSI
_MONDAY = 4 * DAY


def judge_threshold(ledger: Reader, model: str, lineage: Lineage, coverage: Coverage, memory: Memory) -> None:
    """Each Monday, and at the first midnight after the threshold has moved."""
    tick, known, config = coverage.as_of, lineage.models[model], ledger.config
    maturity = rounded_up(config.labels.maturity, DAY)
    span = Span(max(tick - maturity - _LONGEST, known.first // DAY * DAY), tick - maturity, tick)
    threshold, waiting = memory.notes.get("stale", (known.threshold, None))
    if config.costs is None:
        waiting = "no costs are configured"
    elif span.end - span.start < WEEK:
        waiting = f"no week of its traffic is mature until {date(span.start + WEEK + maturity)}"
    elif tick % WEEK == _MONDAY or span.end - span.start == WEEK or threshold != known.threshold:
        gap = coverage.hiding(span)
        waiting = gap_reason(gap).text if gap else _judge(ledger, model, span, known.threshold, memory)
    memory.notes["stale"] = [known.threshold, waiting]
    if waiting:
        memory.waiting[NAME] = waiting


def _judge(ledger: Reader, model: str, span: Span, threshold: float | None, memory: Memory) -> str | None:
    """Gives the reason, if it cannot."""
    rules, tally = ledger.config.rules, with_stand_ins(tally_of(ledger, model, span))
    if tally.rows[tally.fraud].sum() < LEAST_FRAUDS:
        return f"its mature weeks hold fewer than {LEAST_FRAUDS} frauds"
    blind = tally.rows[unknown_cells(tally)].sum() > 0.1 * tally.rows[tally.flagged].sum()
    blind |= blocks_undeclared(tally, rules.silence_is_legit, suspected=True)  # one week may not prove it
    priced_from = float(tally.score[tally.flagged].min(initial=np.inf)) if blind else np.inf
    if threshold is not None:
        tally = flagged_at(tally, threshold)
    curve = Curve(tally, rules.silence_is_legit)
    try:
        costs = usable_costs(curve, rules.costs)
    except Undefined as undefined:
        return undefined.reason.text

    changes, variances = cost_changes(curve, costs)
    weeks = (span.end - span.start) / WEEK
    # What declined payments would have cost is unknown, so under blocking only a lower threshold has a price.
    allowed = _within(curve, ledger.config.review, 7 * weeks) & (
        np.append(np.inf, curve.scores) <= priced_from
    )
    allowed[0] = False
    savings = np.where(allowed, -changes, 0)
    errors = np.sqrt(_CLUMP * variances + fraud_stake(curve, costs)[1])
    best = int(np.argmax(savings))
    cost = max(abs(deployed_cost(curve, costs)), 1e-12)
    if NAME in memory.open:
        if savings[best] < _MATTERS * cost:
            del memory.open[NAME]
    elif (savings > np.maximum(_LIMIT * errors, _MATTERS * cost + Z95 * errors)).any():
        last_week = tally_of(ledger, model, Span(span.known_by - WEEK, span.known_by, span.known_by))
        if not last_week.rows.any() or score_psi(last_week, tally) > _SCORES_MOVED:
            return "the scores have moved since the last mature weeks"
        saving, low, high = (about((savings[best] + z * errors[best]) / weeks) for z in (0, -Z95, Z95))
        deployed = "the deployed thresholds" if threshold is None else score_text(threshold)
        summary = (
            f"For model {model}, a threshold of {score_text(curve.threshold(best))} in place of {deployed} "
            f"would have saved about {saving} a week ({low} to {high}), {percent(savings[best] / cost)} of "
            f"the cost, from {date(span.start)} to {date(span.end - 1)}. The weekly review prices the move."
        )
        memory.open[NAME] = Incident(summary, span.start)
    return None


def _within(curve: Curve, limits: Review, days: float) -> Flags:
    """By cut: whether it keeps to the user's limits."""
    allowed = np.ones(len(curve.caught), bool)
    if limits.max_fpr is not None:
        allowed &= curve.false_alarms <= limits.max_fpr * curve.legits
    if limits.max_flags_per_day is not None:
        declined = curve.tally.weight[unknown_cells(curve.tally)].sum()
        allowed &= curve.false_alarms + curve.caught + declined <= limits.max_flags_per_day * days
    return allowed

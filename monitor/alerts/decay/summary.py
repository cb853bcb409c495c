"""What a tired person needs to know of a figure that has worsened."""

from collections.abc import Sequence

import numpy as np

from monitor.alerts.daily import named
from monitor.alerts.decay.outcome_baseline import OutcomeBaseline
from monitor.alerts.decay.trial import Trial
from monitor.alerts.decay.verdict import Worse
from monitor.ledger.queries.cohorts import Scope
from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.curve import FN, FP
from monitor.metrics.normal import Z95
from monitor.times import DAY
from monitor.wording import about, date, duration, percent

_SUBJECTS = {
    "tpr": "Recall",
    "fpr": "The share of honest payments flagged",
    "auc": "AUC",
    "approved_fraud_rate": "Fraud among approved payments",
    "cost_per_transaction": "Cost per transaction",
}


def decay_summary(
    model: str, trial: Trial, worse: Worse, baseline: OutcomeBaseline, tick: int, priced: bool
) -> str:
    """`priced` says whether amounts can be added up."""
    scopes, (scope, lookback, _) = baseline.selection.scopes, worse
    gauge, figure = trial.gauge, CATALOGUE[trial.gauge.figure]
    then = float(trial.sums[2, scope, lookback] / trial.sums[3, scope, lookback])
    now = figure.format(gauge.value(then * float(trial.ratio[scope, lookback])))
    low, high = sorted(gauge.value(then * end) for end in trial.interval(scope, lookback, Z95))
    subject = _SUBJECTS[gauge.figure]
    if figure.unit == "money" and trial.prices.of_mistakes:
        subject = "The cost of wrong decisions per transaction"
    where = f" in {named(scopes[scope])}" if scope else ""
    whose = "the baseline" if baseline.model == model else f"the baseline of {baseline.model}"
    span = baseline.span
    sentences = [
        f"{subject}{where} is {now} ({figure.format(low)} to {figure.format(high)}) for model {model} over "
        f"the last {duration(trial.spans[:, lookback].sum() * DAY)}, against "
        f"{figure.format(gauge.value(then))} in {whose} ({date(span.start)} to {date(span.end - 1)}).",
        _stake(trial, worse, priced),
        _blame(trial, worse, scopes),
    ]
    if (oldest := tick - span.start) < baseline.mature_at - span.end:
        sentences.append(f"Both figures leave out frauds that take over {duration(oldest)} to be reported.")
    return " ".join(filter(None, sentences))


def _stake(trial: Trial, worse: Worse, priced: bool) -> str:
    extra, prices = trial.extra(worse.scope, worse.lookback), trial.prices
    kinds = {FN: "missed frauds", FP: "false alarms"}
    own = {kind: kinds[kind] for kind in kinds if kind in trial.gauge.top and extra[kind] >= 2}
    if not own:
        return ""
    counted = " and ".join(f"{about(extra[kind])} more {noun}" for kind, noun in own.items())
    costs, amounts = (
        float(sum(extra[kind] * each[kind, worse.scope, 0] for kind in own))
        for each in (prices.each, prices.mean_amount)
    )
    money = ""
    if priced and costs > 0:
        money = f", costing about {about(costs)}"
    elif priced and amounts > 0:
        money = f", on payments worth about {about(amounts)}"
    return f"That is about {counted} a week{money}."


def _blame(trial: Trial, worse: Worse, scopes: Sequence[Scope]) -> str:
    if worse.scope:
        return "The rest of the traffic has changed far less."
    top, _, due, _ = trial.sums[:, :, worse.lookback]
    excess = top - due * trial.bottom[:, worse.lookback]
    if not worse.blamed or excess[0] <= 0:
        return ""
    part, usual = np.clip([excess[worse.blamed] / excess[0], due[worse.blamed] / due[0]], 0, 1)
    return (
        f"It is not shown to lie in one segment; {named(scopes[worse.blamed])} stands out most, with "
        f"{percent(part)} of the change where {percent(usual)} would be its share."
    )

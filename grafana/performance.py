"""How well the model ranks, and what its threshold catches and costs."""

from grafana.panels import (
    DASHED,
    TOOLTIP_ONLY,
    UNITS,
    band,
    coloured,
    curve,
    marker,
    matrix,
    number,
    over_time,
)
from grafana.queries import ALL_TRAFFIC, CHOSEN, MODEL, by_label, either, history, labelled, now
from monitor.metrics.catalogue import CATALOGUE
from monitor.serve import catalogue as metrics
from monitor.serve.catalogue import FIGURES
from monitor.windows.figures import VIEWS

_HEADLINE = ("auc", "tpr", "fpr", "precision", "cost_per_transaction", "flag_rate")
_VIEW_COLOURS = dict(zip(VIEWS, ("green", "orange", "blue", "purple"), strict=True))
_NO_CURVE = "Curves are exported for the longest window, in the mature and nowcast views."
CURVE = {key: value for key, value in ALL_TRAFFIC.items() if key != "segment"}


def rows():
    return {
        "Now": [_headline(CATALOGUE[key]) for key in _HEADLINE],
        "Against the baseline": [_with_baseline(CATALOGUE[key]) for key in _HEADLINE],
        "Segments": [_segments(), _by_segment(CATALOGUE["tpr"]), _by_segment(CATALOGUE["flag_rate"])],
        "The views side by side": [
            *(_by_view(CATALOGUE[key]) for key in ("auc", "tpr", "cost_per_transaction")),
            _figure_table("Every view", "Each view of the chosen window and segment, now.", "view"),
        ],
        "At each threshold": [_roc(log=False), _roc(log=True), _confusion()],
        "Models": [
            _figure_table("Every model", "Each model in the chosen window, view and segment, now.", "model"),
            _lead(),
        ],
    }


def _decimals(figure):
    return {"index": 3, "share": 2, "money": 3}[figure.unit]


def _headline(figure):
    query = now(FIGURES[figure.key].value, **CHOSEN)
    return number(figure.title, figure.description, query, UNITS[figure.unit], decimals=_decimals(figure))


def _with_baseline(figure):
    value, low, high = (history(metric, **CHOSEN) for metric in FIGURES[figure.key])
    baseline = history(metrics.BASELINE[figure.key], **MODEL)
    return over_time(
        figure.title,
        f"{figure.description} The shade is its 95% interval. The baseline is that of all traffic.",
        {figure.title: value, "Low": low, "High": high, "Baseline": baseline},
        UNITS[figure.unit],
        band(figure.title) | {"Baseline": DASHED},
    )


def _without(label):
    return {name: value for name, value in CHOSEN.items() if name != label}


def _by_view(figure):
    return over_time(
        f"{figure.title} by view",
        "nowcast is the best estimate of what mature will say one maturity later. observed flatters, since "
        "caught frauds are confirmed sooner than missed ones. label_free cannot see a new kind of fraud.",
        {"{{view}}": history(FIGURES[figure.key].value, by="view", **_without("view"))},
        UNITS[figure.unit],
        {view: coloured(colour) for view, colour in _VIEW_COLOURS.items()},
    )


def _by_segment(figure):
    return over_time(
        f"{figure.title} by segment",
        f"{figure.description} If one line leaves the rest, look there; if all move, at the model.",
        {"{{segment}}": history(FIGURES[figure.key].value, by="segment", **_without("segment"))},
        UNITS[figure.unit],
        {"all": DASHED},
        width=12,
    )


def _segments():
    description = "Each segment value now. A small one has a wide interval: choose it above to see that."
    return _figure_table("Every segment", description, "segment", height=10)


def _figure_table(title, description, by, height=6):
    figures = [CATALOGUE[key] for key in _HEADLINE]
    columns = {"Transactions": metrics.TRANSACTIONS} | {it.title: FIGURES[it.key].value for it in figures}
    styles = {it.title: {"unit": UNITS[it.unit], "decimals": _decimals(it)} for it in figures}
    queries = {name: now(metric, by=by, **_without(by)) for name, metric in columns.items()}
    return matrix(
        title,
        description,
        by,
        by.title(),
        queries,
        styles | {"Transactions": {"unit": "locale"}},
        height=height,
    )


def _roc(log):
    fpr, tpr, threshold = (
        now(metrics.CURVE[key], by="point", **CURVE) for key in ("fpr", "tpr", "threshold")
    )
    at_fpr, at_tpr = (
        labelled(now(FIGURES[key].value, **ALL_TRAFFIC), "point", "deployed") for key in ("fpr", "tpr")
    )
    if log:  # which has no place for zero
        fpr, at_fpr = f"({fpr} > 0)", f"({at_fpr} > 0)"
        tpr, threshold = (f"({query} and {fpr})" for query in (tpr, threshold))
        at_tpr = f"({at_tpr} and {at_fpr})"
    else:
        origin = labelled(f"0 * max({fpr})", "point", "origin")
        fpr, tpr = either(origin, fpr), either(origin, tpr)
    x = "False positive rate"
    return curve(
        "ROC curve, log scale" if log else "ROC curve",
        "What each threshold would catch and flag, for all traffic. The dot is the deployed threshold, "
        f"and the dashed line is chance. {_NO_CURVE}",
        "point",
        {x: either(fpr, at_fpr), "Recall": tpr, "Chance": fpr, "Deployed": at_tpr, "Threshold": threshold},
        "percentunit",
        {
            x: {"custom.scaleDistribution": {"type": "log", "log": 10}} if log else {},
            "Recall": coloured("blue"),
            "Chance": DASHED,
            "Deployed": marker("red"),
            "Threshold": TOOLTIP_ONLY,
        },
        width=9,
        absent=_NO_CURVE,
    )


def _confusion():
    def column(fraud, legitimate):
        keys = {"Fraud": fraud, "Legitimate": legitimate}
        return by_label("outcome", {name: now(FIGURES[key].value, **CHOSEN) for name, key in keys.items()})

    columns = {
        "Flagged": column("true_positives", "false_positives"),
        "Passed": column("false_negatives", "true_negatives"),
    }
    return matrix(
        "Confusion matrix",
        "Transactions by their outcome, and by whether the deployed threshold flagged them. In the nowcast "
        "and label_free views these are estimates.",
        "outcome",
        "Outcome",
        {name: f"round({query})" for name, query in columns.items()},
        {name: {"unit": "locale", "custom.minWidth": 80} for name in columns},
        width=6,
        height=10,
    )


def _lead():
    columns = dict(zip(("Lead in AUC", "At least", "At most"), metrics.AUC_LEAD, strict=True))
    return matrix(
        "Challengers",
        f"{metrics.AUC_LEAD.value.help} A challenger ranks better beyond chance if all three are above zero.",
        "model",
        "Model",
        {name: now(metric, by="model") for name, metric in columns.items()},
        {name: {"decimals": 4} for name in columns},
        height=5,
        absent="No two models have scored the same mature transactions",
    )

"""Whether the deployed threshold is still the cheapest, and what the gap costs."""

from grafana.panels import UNITS, band, coloured, curve, marker, matrix, number, over_time
from grafana.performance import CURVE
from grafana.queries import ALL_TRAFFIC, MODEL, either, history, labelled, now
from monitor.metrics.catalogue import CATALOGUE
from monitor.serve import catalogue as metrics
from monitor.serve.catalogue import FIGURES

_NEEDS_COSTS = "Needs `costs` in the config, and labels"
_HINDSIGHT = "Hindsight flatters it: the weekly review says what a move would really save."
_WEEK_AXIS = {"Week": {"unit": "time:MMM D"}}


def rows():
    return {
        "Now, for all traffic": _numbers(),
        "Over time": [_thresholds(), _gap()],
        "At each threshold": [_cost_curve(), _trade_off()],
        "Week by week, on mature labels": [_weekly_thresholds(), _weekly_gap(), _weekly_table()],
    }


def _figure(key, when=now):
    return when(FIGURES[key].value, **ALL_TRAFFIC)


def _gap_of(when):
    return f"{_figure('cost', when)} - {_figure('optimal_cost', when)}"


def _numbers():
    figures = [CATALOGUE[key] for key in ("optimal_threshold", "youden_threshold", "cost", "optimal_cost")]
    return [
        number(
            "Deployed threshold",
            metrics.THRESHOLD.help,
            now(metrics.THRESHOLD, **MODEL),
            "none",
            absent="Varies",
        ),
        *(number(it.title, it.description, _figure(it.key), UNITS[it.unit]) for it in figures),
        number(
            "Lost to the gap", f"The window's cost less its least cost. {_HINDSIGHT}", _gap_of(now), "short"
        ),
    ]


def _thresholds():
    return over_time(
        "Deployed against cheapest threshold",
        "One window's cheapest threshold is noisy where the cost curve is flat. Act on a gap that lasts.",
        {"Deployed": history(metrics.THRESHOLD, **MODEL), "Cheapest": _figure("optimal_threshold", history)},
        "none",
        {
            "Deployed": {**coloured("red"), "custom.lineInterpolation": "stepAfter"},
            "Cheapest": coloured("blue"),
        },
        width=12,
    )


def _gap():
    return over_time(
        "Money lost to the gap",
        f"What each window cost beyond its least cost, in the unit of `costs`. {_HINDSIGHT}",
        {"Lost": _gap_of(history)},
        "short",
        {"Lost": {**coloured("orange"), "custom.fillOpacity": 15}},
        width=12,
        absent=_NEEDS_COSTS,
    )


def _point(key):
    return now(metrics.CURVE[key], by="point", **CURVE)


def _cost_curve():
    least = f"scalar(min({_point('cost')}))"
    # Flagging everything costs so much that it would flatten the part that matters.
    cost = f"({_point('cost')} <= {least} + 2 * scalar(abs(vector({least}))))"
    deployed, cheapest = (
        [labelled(f"({x} and {y})", "point", name), labelled(f"({y} and {x})", "point", name)]
        for name, x, y in (
            ("deployed", now(metrics.THRESHOLD, **MODEL), _figure("cost")),
            ("cheapest", _figure("optimal_threshold"), _figure("optimal_cost")),
        )
    )
    thresholds = either(f"({_point('threshold')} and {cost})", deployed[0], cheapest[0])
    return curve(
        "Cost curve",
        "What the window would have cost at each threshold, up to three times the least. It is exported for "
        "the longest window, in the mature and nowcast views.",
        "point",
        {"Threshold": thresholds, "Cost": cost, "Deployed": deployed[1], "Cheapest": cheapest[1]},
        "short",
        {
            "Threshold": {"unit": "none"},
            "Cost": coloured("blue"),
            "Deployed": marker("red"),
            "Cheapest": marker("green"),
        },
        absent=_NEEDS_COSTS,
    )


def _trade_off():
    return curve(
        "Recall and false positive rate",
        "The share of frauds, and of legitimate transactions, that each threshold would flag.",
        "point",
        {"Threshold": _point("threshold"), "Recall": _point("tpr"), "False positive rate": _point("fpr")},
        "percentunit",
        {
            "Threshold": {"unit": "none"},
            "Recall": coloured("blue"),
            "False positive rate": coloured("orange"),
        },
    )


def _weekly(metric):
    return now(metric, by="week", **MODEL)


def _weekly_band(name, bounded):
    lines = dict(zip((name, "Low", "High"), map(_weekly, bounded), strict=True))
    return {"Week": f"1000 * {_weekly(metrics.WEEK_START)}", **lines}


def _weekly_thresholds():
    return curve(
        "Deployed against cheapest threshold, by week",
        "The shade is the cheapest threshold's 95% interval: the data cannot tell those within it apart.",
        "week",
        _weekly_band("Cheapest", metrics.WEEK_OPTIMUM) | {"Deployed": _weekly(metrics.WEEK_THRESHOLD)},
        "none",
        _WEEK_AXIS | band("Cheapest") | {"Deployed": coloured("red")},
    ).span_nulls(False)


def _weekly_gap():
    return curve(
        "Money lost to the gap, by week",
        f"{metrics.WEEK_GAP_COST.value.help} The shade is its 95% interval.",
        "week",
        _weekly_band("Lost", metrics.WEEK_GAP_COST),
        "short",
        _WEEK_AXIS | band("Lost", "orange"),
        absent=_NEEDS_COSTS,
    ).span_nulls(False)


def _weekly_table():
    columns = {
        "Deployed threshold": metrics.WEEK_THRESHOLD,
        "Cheapest threshold": metrics.WEEK_OPTIMUM.value,
        "Lost to the gap": metrics.WEEK_GAP_COST.value,
    }
    return matrix(
        "The weeks",
        "The last mature weeks. The monitor keeps them itself, so they outlast Prometheus's retention.",
        "week",
        "Week from",
        {name: _weekly(metric) for name, metric in columns.items()},
        {"Lost to the gap": {"unit": "short"}},
        absent="No week is mature yet",
    )

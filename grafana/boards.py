"""What the three dashboards share: variables, annotations, links, and the alerts on top."""

import json

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models

from grafana import performance, pipeline, threshold
from grafana.panels import SOURCE, WRAPPED, listing, wide
from grafana.queries import history, now, select
from monitor.serve import catalogue as metrics
from monitor.windows.figures import VIEWS

_TAG = "fraud-monitor"


def dashboards():
    """The JSON of each, by its uid."""
    boards = {
        "fraud-performance": ("Model performance", "30d", performance),
        "fraud-threshold": ("Threshold drift", "90d", threshold),
        "fraud-pipeline": ("Pipeline health", "6h", pipeline),
    }
    return {
        uid: json.dumps(_dashboard(uid, *board), cls=JSONEncoder, indent=1, sort_keys=True) + "\n"
        for uid, board in boards.items()
    }


def _dashboard(uid, title, reach, module):
    others = dashboard.DashboardLink("Dashboards").type(models.DashboardLinkType.DASHBOARDS).tags([_TAG])
    board = (
        dashboard.Dashboard(title)
        .uid(uid)
        .description(module.__doc__)
        .tags([_TAG])
        .time(f"now-{reach}", "now")
        .timezone("utc")  # as in alert summaries and the review
        .refresh("1m")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True))
        .variables(_variables())
        .annotations(_annotations())
        .with_panel(_firing().id(1))
    )
    number = 1
    for heading, panels in module.rows().items():
        board.with_row(dashboard.Row(heading).id(number := number + 1))
        for panel in panels:
            board.with_panel(panel.id(number := number + 1))
    built = board.build()
    for control in (*built.links, *built.annotations.list_val):
        control.placement = None  # the SDK's default hides them in a menu
    return built


def _variables():
    def choice(name, label, selector, chosen=None):
        variable = dashboard.QueryVariable(name).label(label).datasource(SOURCE)
        variable.query(f"label_values({selector}, {name})").sort(models.VariableSort.ALPHABETICAL_ASC)
        variable.refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        return variable.current(_option(chosen)) if chosen else variable

    views = dashboard.CustomVariable("view").label("View").values(",".join(VIEWS)).current(_option("nowcast"))
    windows = select(metrics.TRANSACTIONS, model="$model")
    return [
        dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"),
        choice("job", "Monitor", metrics.COUNTS["scores"]),
        _model(),
        choice("window", "Window", windows, "7d"),
        views.description(
            "mature: the truth, late. observed: the labels so far, which flatter. nowcast: the best estimate "
            "of what mature will say. label_free: from scores alone, and blind to a new kind of fraud."
        ),
        choice("segment", "Segment", windows, "all"),
    ]


def _model():
    """Grafana picks the first, so live models come before shadow and retired ones."""
    live = now(metrics.MODEL, by="model", role="live")
    seen = f"max by (model) (last_over_time({select(metrics.MODEL)}[$__range]))"
    variable = dashboard.QueryVariable("model").label("Model").datasource(SOURCE)
    variable.query(f"query_result(sort_desc(2 * {live} or {seen}))").regex('/model="(.*)"/')
    return variable.refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)


def _option(value):
    return models.VariableOption(selected=True, text=value, value=value)


def _annotations():
    def marks(name, colour, metric, labels, title):
        query = history(metric, by=labels)
        mark = dashboard.AnnotationQuery().name(name).datasource(SOURCE).enable(True).icon_color(colour)
        return mark.expr(f"1000 * {query}").use_value_for_time(True).title_format(name).text_format(title)

    incident = ("name, model, segment, subject", "{{name}} {{model}}")
    return [
        marks("Alert fired", "red", metrics.ALERT_FIRED, *incident),
        marks("Alert resolved", "green", metrics.ALERT_RESOLVED, *incident),
        marks("Change of model or threshold", "purple", metrics.CHANGE, "change", "{{change}}"),
    ]


def _firing():
    return listing(
        "Alerts firing",
        "Every alert of this monitor that is firing now, for any model. The summary says what moved, by how "
        "much, and the segment most to blame.",
        now(metrics.ALERT_INFO, by="name, severity, model, summary"),
        {"name": "Alert", "severity": "Severity", "model": "Model", "summary": "Summary"},
        absent="None is firing, or the monitor is down: see Pipeline health",
        styles={"Alert": wide(180), "Severity": wide(90), "Model": wide(130), "Summary": WRAPPED},
    )

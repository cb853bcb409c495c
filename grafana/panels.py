"""The few kinds of panel that the dashboards are made of. Widths are in 24ths of a row."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries, trend
from grafana_foundation_sdk.models import common as modes
from grafana_foundation_sdk.models.dashboard import (
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColorModeId,
)
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana.queries import by_label

SOURCE = modes.DataSourceRef(type_val="prometheus", uid="${datasource}")
UNITS = {"index": "none", "share": "percentunit", "count": "short", "money": "short", "score": "none"}
WITHHELD = "Withheld: Pipeline health says why"

_BRIDGED_MS = 25 * 3600 * 1000  # lines join backfilled samples up to a day apart, and break at a longer gap
_HIDDEN = {"viz": False, "legend": True, "tooltip": False}


def coloured(colour):
    return {"color": {"mode": "fixed", "fixedColor": colour}}


DASHED = {
    "custom.lineStyle": {"fill": "dash", "dash": [10, 10]},
    "custom.showPoints": "never",
    **coloured("text"),
}
TOOLTIP_ONLY = {"custom.hideFrom": {**_HIDDEN, "viz": True}, "custom.axisPlacement": "hidden", "unit": "none"}


def marker(colour):
    return {"custom.drawStyle": "points", "custom.pointSize": 12, **coloured(colour)}


def band(name, colour="blue"):
    """The styles for a line called `name`, in a shade between those called Low and High."""
    edge = {
        "custom.lineWidth": 0,
        "custom.showPoints": "never",
        "custom.hideFrom": _HIDDEN,
        **coloured(colour),
    }
    shade = {"custom.fillBelowTo": "Low", "custom.fillOpacity": 15}
    return {name: coloured(colour), "Low": edge, "High": edge | shade}


def number(title, description, query, unit, decimals=None, absent="Not known"):
    panel = (
        _panel(stat, title, description, 4, 4, absent)
        .with_target(_target(query).legend_format(title).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(modes.BigValueGraphMode.NONE)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.FIXED).fixed_color("text"))
        .unit(unit)
    )
    return panel if decimals is None else panel.decimals(decimals)


def over_time(title, description, lines, unit, styles=None, width=8, absent=WITHHELD):
    """`lines` maps each legend to its query."""
    panel = _lines(_panel(timeseries, title, description, width, 8, absent), unit, styles).span_nulls(
        _BRIDGED_MS
    )
    for letter, (legend, query) in zip(ascii_uppercase, lines.items(), strict=False):
        panel.with_target(_target(query, letter).legend_format(legend).range())
    return panel


def curve(title, description, by, columns, unit, styles, width=12, absent=WITHHELD):
    """Plots the other columns against the first. Each value of the label `by` is one point."""
    x, y, *_ = columns
    styles = styles | {x: {"custom.axisLabel": x, **styles.get(x, {})}}
    panel = _lines(_panel(trend, title, description, width, 10, absent), unit, styles)
    _pivot(panel, by, columns, "")
    for column in (y, x):  # a stable sort on one field at a time
        panel.with_transformation(_step("sortBy", sort=[{"field": column}]))
    return panel.x_field(x).span_nulls(True)


def matrix(title, description, by, heading, columns, styles, width=24, height=8, absent=WITHHELD):
    """A table with a row for each value of the label `by`, and a query for each column."""
    panel = _pivot(_panel(table, title, description, width, height, absent), by, columns, heading)
    return _styled(panel, {name: {"noValue": "withheld"} | styles.get(name, {}) for name in columns})


def listing(title, description, query, headings, absent, styles=None, width=24, height=6):
    """A table with a row for each series. `headings` maps labels, and `Value`, to their columns' names."""
    order = {label: place for place, label in enumerate(headings)}
    unwanted = {name: True for name in ("Time", "Value") if name not in headings}
    panel = (
        _panel(table, title, description, width, height, absent)
        .with_target(_target(query).instant().format(PromQueryFormat.TABLE))
        .with_transformation(
            _step("organize", excludeByName=unwanted, indexByName=order, renameByName=headings)
        )
    )
    styles = styles or {}
    return _styled(panel, {name: {"noValue": "-"} | styles.get(name, {}) for name in headings.values()})


def wide(pixels):
    return {"custom.width": pixels}


# Grafana 12.1 moved the option out of `cellOptions`.
WRAPPED = {
    "custom.cellOptions": {"type": "auto", "wrapText": True},
    "custom.wrapText": True,
    "custom.inspect": True,
}


def _panel(kind, title, description, width, height, absent):
    panel = kind.Panel().title(title).description(description).datasource(SOURCE)
    return panel.span(width).height(height).no_value(absent)


def _target(query, letter="A"):
    return prometheus.Dataquery().ref_id(letter).datasource(SOURCE).expr(query)


def _step(transformation, **options):
    return DataTransformerConfig(id_val=transformation, options=options)


def _pivot(panel, by, columns, heading):
    """One query, since Grafana names and joins several differently when one of them comes back empty."""
    panel.with_target(_target(by_label("column", columns)).instant().format(PromQueryFormat.TABLE))
    panel.with_transformation(
        _step("groupingToMatrix", rowField=by, columnField="column", valueField="Value", emptyValue="null")
    )
    corner = f"{by}\\column"
    order = {name: place for place, name in enumerate((corner, *columns))}
    naming = {"renameByName": {corner: heading}} if heading else {"excludeByName": {corner: True}}
    return panel.with_transformation(_step("organize", indexByName=order, **naming))


def _lines(panel, unit, styles):
    legend = common.VizLegendOptions().show_legend(True).display_mode(modes.LegendDisplayMode.LIST)
    panel.legend(legend.placement(modes.LegendPlacement.BOTTOM))
    panel.tooltip(common.VizTooltipOptions().mode(modes.TooltipDisplayMode.MULTI).sort(modes.SortOrder.NONE))
    panel.color_scheme(dashboard.FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
    return _styled(panel.unit(unit).line_width(2).fill_opacity(0), styles or {})


def _styled(panel, styles):
    for name, style in styles.items():
        panel.override_by_name(
            name, [DynamicConfigValue(id_val=key, value=value) for key, value in style.items()]
        )
    return panel

"""The status page: what is firing, the headline figures and their trend, feeds, and what is withheld."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from monitor.alerts.catalogue import ALERTS
from monitor.metrics.catalogue import CATALOGUE
from monitor.review.html import render
from monitor.review.plots import recent_weeks
from monitor.review.words import day
from monitor.serve.board import Board
from monitor.serve.route import Query, Response
from monitor.snapshot import Snapshot
from monitor.times import MINUTE, WEEK, wall_clock
from monitor.windows.figures import WindowFigures
from monitor.windows.weeks import Week
from monitor.wording import date

# The first four that have a value are shown, so a user who blocks payments still sees what can be known.
_HEADLINES = ("tpr", "fpr", "auc", "cost_per_transaction", "flag_rate", "approved_fraud_rate", "precision")
_STALE_AFTER = 2 * MINUTE
_ROLES = ("live", "shadow")


@dataclass(frozen=True)
class _Tile:
    key: str
    entry: WindowFigures  # the freshest view that does not flatter
    mature: WindowFigures | None  # where that is another


@dataclass(frozen=True)
class _Panel:
    model: str
    role: str
    views: Mapping[str, WindowFigures]
    tiles: list[_Tile]

    @property
    def columns(self) -> list[str]:
        """Of the table of views."""
        known = {key for entry in self.views.values() for key in entry.figures.metrics}
        return [key for key in _HEADLINES if key in known][:3]


def status(board: Board, _: Query) -> Response:
    snapshot = board.snapshot
    assert snapshot is not None
    window = min(board.config.windows, key=lambda window: abs(window - WEEK))
    panels = _panels(snapshot, window.text)
    firing = [alert for alert in snapshot.alerts if alert.resolved_at is None]
    page = render(
        "status.html",
        package="monitor.serve",
        snapshot=snapshot,
        config=board.config,
        reading=board.reading(),
        stale_for=age if board.fresh_at and (age := wall_clock() - board.fresh_at) > _STALE_AFTER else None,
        window=window.text,
        panels=panels,
        firing=sorted(firing, key=lambda alert: (alert.severity != "page", list(ALERTS).index(alert.name))),
        resolved=[alert for alert in reversed(snapshot.alerts) if alert.resolved_at is not None][:5],
        withheld=_withheld(panels),
        waiting=_waiting(snapshot),
        data={"panels": [_plots(panel, snapshot) for panel in panels]},
    )
    return Response(page, "text/html; charset=utf-8")


def _panels(snapshot: Snapshot, window: str) -> list[_Panel]:
    by_model: dict[str, dict[str, WindowFigures]] = defaultdict(dict)
    for entry in snapshot.windows:
        if entry.window == window and not entry.segment:
            by_model[entry.model][entry.view] = entry
    panels = [
        _Panel(model, role, views, _tiles(views))
        for model, views in by_model.items()
        if (role := snapshot.lineage.role(model)) in _ROLES
    ]
    return sorted(panels, key=lambda panel: (_ROLES.index(panel.role), panel.model))


def _tiles(views: Mapping[str, WindowFigures]) -> list[_Tile]:
    tiles = []
    for key in _HEADLINES:
        order = ("nowcast", "mature") if CATALOGUE[key].needs_labels else ("observed", "mature")
        having = [views[view] for view in order if view in views and key in views[view].figures.metrics]
        if having:
            tiles.append(_Tile(key, having[0], having[1] if len(having) > 1 else None))
    return tiles[:4]


def _withheld(panels: list[_Panel]) -> dict[tuple[str, str], tuple[list[str], list[str]]]:
    """By model and cause: the views, and the figures, that it withholds."""
    found: dict[tuple[str, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for panel in panels:
        for view, entry in panel.views.items():
            for key, reason in entry.figures.withheld.items():
                cause = reason.text.partition(", so it could be")[0]  # the rest differs from figure to figure
                views, keys = found[panel.model, cause]
                views.append(view)
                keys.append(key)
    return found


def _waiting(snapshot: Snapshot) -> dict[tuple[str, str], list[str]]:
    """By model and reason: the alerts that cannot fire yet."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for waiting in snapshot.waiting:
        found[waiting.model, waiting.reason].append(waiting.name)
    return found


def _trend(tile: _Tile, weeks: list[Week], now: int) -> dict[str, Any]:
    key = tile.key
    values = {week.start: week.figures.metrics[key].value for week in weeks if key in week.figures.metrics}
    return {
        "weeks": [date(start + WEEK // 2) for start in values],
        "values": list(values.values()),
        "texts": [f"Week of {day(start)}: {CATALOGUE[key].format(value)}" for start, value in values.items()],
        "latest": None if tile.entry.view == "mature" else [date(now), tile.entry.figures.metrics[key].value],
    }


def _plots(panel: _Panel, snapshot: Snapshot) -> dict[str, Any]:
    weeks = [week for week in recent_weeks(snapshot.weeks, panel.model) if not week.partial]
    trends = [_trend(tile, weeks, snapshot.as_of or 0) for tile in panel.tiles]
    curves = {
        view: {
            "points": [(point.fpr, point.tpr) for point in entry.curve],
            "today": [
                entry.figures.metrics[key].value for key in ("fpr", "tpr") if key in entry.figures.metrics
            ],
        }
        for view, entry in panel.views.items()
        if view != "label_free" and entry.curve
    }
    if len(curves) > 1:
        curves.pop("observed", None)  # it flatters, so it serves only until there is another
    return {"trends": trends, "curves": curves}

"""A snapshot in the terminal."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.padding import Padding

from monitor.alerts.alert import Alert
from monitor.cli.terminal import cells, table, terminal
from monitor.config.settings import Config
from monitor.metrics.catalogue import CATALOGUE, score_text
from monitor.metrics.figures import Figures
from monitor.snapshot import Snapshot
from monitor.windows.figures import VIEWS, WindowFigures
from monitor.windows.weeks import Week
from monitor.wording import date, moment

_MAIN_COLUMNS = {"flag_rate": "Flagged", "auc": "AUC", "tpr": "Recall", "fpr": "FPR", "cost": "Cost"}
_WEEK_COLUMNS = _MAIN_COLUMNS | {"optimal_threshold": "Cheapest"}
_THRESHOLD_KEYS = ("tpr", "fpr", "precision", "flag_rate")
_WITH_INTERVAL = ("auc", "tpr", "fpr", "cost")
_VIEW_MEANINGS = (
    "mature: the truth, late. observed: labels so far, which flatter. nowcast: what mature will say. "
    "label_free: from scores alone."
)


def print_snapshot(snapshot: Snapshot, config: Config, as_json: bool) -> None:
    if as_json:
        print(json.dumps(snapshot.as_json(), indent=2, allow_nan=False))
        return
    console = terminal()
    console.print(
        "No event was read." if snapshot.as_of is None else f"As of {moment(snapshot.as_of)}", style="bold"
    )
    counts = (f"{count:,} {name.replace('_', ' ')}" for name, count in snapshot.counts.items() if count)
    console.print(", ".join(counts))
    if snapshot.windows:
        console.print(_VIEW_MEANINGS + "\n", style="dim")
    for model in dict.fromkeys(entry.model for entry in snapshot.windows):
        for window in config.windows:
            entries = [
                entry for entry in snapshot.windows if (entry.model, entry.window) == (model, window.text)
            ]
            _print_window(console, {entry.view: entry for entry in entries if not entry.segment})
            if window == max(config.windows):
                _print_segments(console, [entry for entry in entries if entry.segment])
    _print_weeks(console, snapshot.weeks)
    _print_rejected(console, snapshot)
    print_alerts(console, snapshot.alerts)


def print_alerts(console: Console, alerts: Sequence[Alert]) -> None:
    console.print("Alerts" if alerts else "No alerts.", style="bold")
    for alert in alerts:
        ending = "still firing" if alert.resolved_at is None else f"resolved {moment(alert.resolved_at)}"
        heading = f"{moment(alert.started_at)}  {alert.name} ({alert.severity}), {ending}"
        console.print(heading, style="red" if alert.resolved_at is None else "")
        console.print(Padding(alert.summary, (0, 2), expand=False))


def print_rejects(rejects: Sequence[Mapping[str, Any]]) -> None:
    listed = table("The latest rejects, newest first", "Place", "Feed", "Reason")
    for reject in rejects:
        listed.add_row(reject["place"], reject["feed"], reject["reason"])
    terminal().print(listed if rejects else "No event has been rejected.")


def _print_window(console: Console, by_view: Mapping[str, WindowFigures]) -> None:
    entries = [by_view[view] for view in VIEWS if view in by_view]
    if not entries:
        return
    shown = table(
        f"Model {entries[0].model}, {entries[0].window} window", "", *(entry.view for entry in entries)
    )
    shown.add_row("Transactions", *(f"{entry.transactions:,}" for entry in entries))
    notes: dict[str, int] = {}

    def cell(figures: Figures, key: str) -> str:
        if key in figures.withheld:
            return f"- [{notes.setdefault(figures.withheld[key].text, len(notes) + 1)}]"
        return cells(figures, [key])[0]

    for key, figure in CATALOGUE.items():
        shown.add_row(figure.title, *(cell(entry.figures, key) for entry in entries))
        estimates = [entry.figures.metrics.get(key) for entry in entries]
        if key in _WITH_INTERVAL and any(estimates):
            intervals = (figure.format_interval(estimate) if estimate else "" for estimate in estimates)
            shown.add_row("  95% interval", *intervals, style="dim")
    for name in dict.fromkeys(name for entry in entries for name in entry.thresholds):
        for key in _THRESHOLD_KEYS:
            at_name = (cell(entry.thresholds.get(name, Figures()), key) for entry in entries)
            shown.add_row(f"{CATALOGUE[key].title} at {name}", *at_name)
    console.print(shown)
    for reason, number in notes.items():
        console.print(f" [{number}] {reason}", style="dim")
    console.print()


def _print_segments(console: Console, entries: Sequence[WindowFigures]) -> None:
    filled = [
        view for view in ("mature", "observed") if any(e.transactions for e in entries if e.view == view)
    ]
    if not filled:
        return
    title = f"Model {entries[0].model}, {entries[0].window} window, {filled[0]}, by segment"
    shown = table(title, "", "Transactions", *_MAIN_COLUMNS.values())
    for segment, group in groupby(
        (e for e in entries if e.view == filled[0]), lambda e: next(iter(e.segment))
    ):
        for entry in sorted(group, key=lambda entry: -entry.transactions):
            name = f"{segment}={entry.segment[segment]}"
            shown.add_row(name, f"{entry.transactions:,}", *cells(entry.figures, _MAIN_COLUMNS))
    console.print(shown)


def _print_weeks(console: Console, weeks: Sequence[Week]) -> None:
    for model in dict.fromkeys(week.model for week in weeks):
        title = f"Model {model}, week by week (* part of a week; - withheld, as until the labels mature)"
        shown = table(title, "Monday", "Rows", "Threshold", *_WEEK_COLUMNS.values())
        for week in (week for week in weeks if week.model == model):
            facts = (
                date(week.start) + "*" * week.partial,
                f"{week.transactions:,}",
                score_text(week.deployed_threshold),
            )
            shown.add_row(*facts, *cells(week.figures, _WEEK_COLUMNS))
        console.print(shown)


def _print_rejected(console: Console, snapshot: Snapshot) -> None:
    shown = table("Rejected", "Reason", "Feed", "Events", "For example")
    for feed, reasons in snapshot.rejected.items():
        for reason, count in reasons.items():
            places = (
                r["place"] for r in snapshot.recent_rejects if (r["feed"], r["reason"]) == (feed, reason)
            )
            shown.add_row(reason, feed, f"{count:,}", next(places, ""))
    if snapshot.rejected:
        console.print(shown)

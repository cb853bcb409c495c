"""What the demo prints: the planted truth beside what each view said, week by week."""

from collections.abc import Sequence

from monitor.cli.printing import print_alerts
from monitor.cli.terminal import cells, table, terminal
from monitor.metrics.figures import Figures
from monitor.simulator.population import population
from monitor.simulator.stream import Stream
from monitor.snapshot import Snapshot
from monitor.times import WEEK
from monitor.wording import date, percent, quantity

_COLUMNS = {
    "Recall,\nnowcast": ("nowcast", "tpr"),
    "Recall,\nobserved": ("observed", "tpr"),
    "Recall,\nmature": ("mature", "tpr"),
    "AUC,\nnowcast": ("nowcast", "auc"),
    "Cost,\nnowcast": ("nowcast", "cost"),
}
_WEEKS_BEFORE = 4


def print_story(stream: Stream, weekly: Sequence[Snapshot], url: str | None) -> None:
    console = terminal()
    console.print(
        f"{stream.days} simulated days of {quantity(stream.per_day)} payments a day.\n"
        f"On {date(stream.changed_at)} a new fraud pattern begins, which the model misses.\n"
        "Missed frauds take about ten days to be reported.\n"
    )
    shown = table("The 7-day window, as it read on each date", "Date", "Recall,\nplanted", *_COLUMNS, "")
    for snapshot in weekly:
        now = snapshot.as_of or 0
        if now > stream.changed_at - _WEEKS_BEFORE * WEEK:
            views = {w.view: w.figures for w in snapshot.windows if w.window == "7d" and not w.segment}
            read = [cells(views.get(view, Figures()), [key])[0] for view, key in _COLUMNS.values()]
            fired = [alert.name for alert in snapshot.alerts if now - WEEK < alert.started_at <= now]
            planted = percent(
                population(stream, now - WEEK, now, known_by=stream.maturity).tpr(stream.threshold)
            )
            shown.add_row(date(now), planted, *read, "\n".join(fired), style="red" if fired else "")
    console.print(shown)
    console.print(
        "Observed counts the labels so far, and flatters. Mature waits 30 days for the truth. "
        "The nowcast estimates it today.\n",
        style="dim",
    )
    print_alerts(console, weekly[-1].alerts)
    if url:
        console.print(f"\nStatus page    {url}/\nWeekly review  {url}/review\nMetrics        {url}/metrics")
        console.print("Ctrl-C stops the demo.", style="dim")

"""Everything that the monitor has to say at one moment. It is frozen, so a scrape never waits for ingest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from monitor.alerts.alert import Alert
from monitor.alerts.baseline import BaselineFigures
from monitor.alerts.detector import Waiting
from monitor.times import iso
from monitor.windows.estimates.lessons import DelaySummary
from monitor.windows.feeds.coverage import FeedHealth
from monitor.windows.figures import WindowFigures
from monitor.windows.models.comparison import ModelComparison
from monitor.windows.models.lineage import Lineage
from monitor.windows.weeks import Week


@dataclass(frozen=True)
class Snapshot:
    as_of: int | None  # None until the clock has started
    counts: Mapping[str, int]
    windows: Sequence[WindowFigures] = ()
    alerts: Sequence[Alert] = ()
    waiting: Sequence[Waiting] = ()  # the detectors that cannot work yet
    baselines: Sequence[BaselineFigures] = ()
    lineage: Lineage = field(default_factory=Lineage)  # each model's role, and the changes
    weeks: Sequence[Week] = ()  # oldest first; on a live stream, as of the last midnight
    feeds: Sequence[FeedHealth] = ()  # of labels
    delays: Sequence[DelaySummary] = ()
    comparisons: Sequence[ModelComparison] = ()
    rejected: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by feed and reason
    recent_rejects: Sequence[Mapping[str, Any]] = ()
    ledger_bytes: int = 0

    def as_json(self) -> dict[str, Any]:
        return {
            "as_of": None if self.as_of is None else iso(self.as_of),
            "counts": dict(self.counts),
            "windows": [window.as_json() for window in self.windows],
            "weeks": [week.as_json() for week in self.weeks],
            "alerts": [alert.as_json() for alert in self.alerts],
            "waiting": [vars(waiting) for waiting in self.waiting],
            "baselines": [baseline.as_json() for baseline in self.baselines],
            "models": {name: model.role for name, model in self.lineage.models.items()},
            "changes": [change.as_json() for change in self.lineage.changes],
            "feeds": [feed.as_json() for feed in self.feeds],
            "delays": [delay.as_json() for delay in self.delays],
            "comparisons": [comparison.as_json() for comparison in self.comparisons],
            "rejected": self.rejected,
        }

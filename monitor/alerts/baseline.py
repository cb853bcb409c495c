"""The stretch of traffic that the present is held to."""

from dataclasses import dataclass
from typing import Any

from monitor.config.alerts import Alerts as Settings
from monitor.config.alerts import PinnedDates
from monitor.metrics.figures import Figures
from monitor.times import DAY, iso


@dataclass(frozen=True)
class BaselineFigures:
    """What a model is held to, with labels as known at `maturity`, at the threshold now in force."""

    model: str
    of_model: str  # itself, or the one that it replaced
    start: int
    end: int
    figures: Figures

    def as_json(self) -> dict[str, Any]:
        dates = {"start": iso(self.start), "end": iso(self.end)}
        return {"model": self.model, "of_model": self.of_model, **dates, **self.figures.as_json()}


def baseline_span(settings: Settings, first: int) -> tuple[int, int]:
    """From midnight to midnight, for traffic that began at `first`. Pinned dates before that do not apply."""
    if isinstance(settings.baseline, PinnedDates):
        start, end = settings.baseline.span
        if first < end:
            return max(start, first // DAY * DAY), end
        length = end - start
    else:
        length = -(-settings.baseline // DAY) * DAY
    return first // DAY * DAY, first // DAY * DAY + length

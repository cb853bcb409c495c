"""What to alert on."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from monitor.config.base import Duration, Section
from monitor.metrics.catalogue import CATALOGUE
from monitor.times import DAY, MINUTE, from_datetime

AlertName = Literal[
    "RecallDrop",
    "FalsePositiveRise",
    "AucDrop",
    "CostRise",
    "MissedFraudRise",
    "FlagRateShift",
    "ModelInverted",
    "ObjectiveBreached",
    "ScoreDrift",
    "ThresholdStale",
    "ScoresStopped",
    "RejectsHigh",
    "DataGap",
    "LabelsStopped",
    "LabelsUnmatched",
    "LabelsLate",
    "OutcomesUnknown",
    "ConsumerLagging",
]
# YAML reads a bare `off` as false.
Level = Annotated[Literal["page", "ticket", "off"], BeforeValidator(lambda it: "off" if it is False else it)]


class PinnedDates(Section):
    """Whole days in UTC, both included."""

    start: date
    end: date

    @property
    def span(self) -> tuple[int, int]:
        """From the first midnight to the last."""
        first, last = (from_datetime(datetime.combine(day, time(), UTC)) for day in (self.start, self.end))
        return first, last + DAY

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.end < self.start:
            raise ValueError("`end` is before `start`; swap them")
        return self


class Objective(Section):
    """A limit on one figure."""

    figure: str
    min: float | None = None
    max: float | None = None
    window: Duration | None = None  # by default the longest
    view: Literal["mature", "observed", "nowcast", "label_free"] = "mature"
    model: str | None = None  # by default each one
    segment: dict[str, str] = Field(default_factory=dict, max_length=1)
    every: Duration | None = None  # by default about a sixth of the window

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        limits = [limit for limit in (self.min, self.max) if limit is not None]
        allowed = [key for key, figure in CATALOGUE.items() if figure.main or not self.segment]
        if self.figure not in allowed:
            raise ValueError(f"`{self.figure}` is not a figure here; choose from {', '.join(allowed)}")
        if not limits or limits != sorted(limits):
            raise ValueError("give an objective a `min`, a `max` or both, the first below the second")
        if CATALOGUE[self.figure].unit == "share" and not all(0 <= limit <= 1 for limit in limits):
            raise ValueError(f"{self.figure} is a share from 0 to 1: write 70% as 0.7")
        if self.every and self.every % MINUTE:
            raise ValueError("`every` must be whole minutes")
        return self


class Alerts(Section):
    baseline: Duration | PinnedDates = Duration("28d")
    severity: dict[AlertName, Level] = Field(default_factory=dict)
    objectives: list[Objective] = Field(default_factory=list)
    shadow_models: list[str] | None = None  # by default, told from the traffic
    runbook_url: str = Field("docs/runbook.md", min_length=1)

    flag_rate_factor: float = Field(2, ge=1.5)  # the least shift that pages, up or down
    scores_silence: Duration | None = None  # by default learned from the rhythm of the scores
    max_lag: Duration = Duration("10m")
    max_rejected: float = Field(0.05, gt=0, lt=1)  # a share of a feed's messages
    max_unmatched: float = Field(0.2, gt=0, lt=1)  # a share of a feed's labels
    max_late: float = Field(0.15, gt=0, lt=1)  # a share of the caught, or of the missed, frauds

    @field_validator("baseline", mode="before")
    @classmethod
    def _length_or_dates(cls, written: Any) -> Duration | PinnedDates:
        """Picks the form first, so that a mistake gets one message and not one for each form."""
        if isinstance(written, dict | PinnedDates):
            return PinnedDates.model_validate(written)
        return Duration(written)

    @field_validator("severity", mode="before")
    @classmethod
    def _any_case(cls, written: Any) -> Any:
        """Names from the environment arrive in lower case."""
        if not isinstance(written, dict):
            return written
        names = {name.lower(): name for name in get_args(AlertName)}
        if unknown := [name for name in written if str(name).lower() not in names]:
            raise ValueError(f"there is no alert `{unknown[0]}`; choose from {', '.join(names.values())}")
        return {names[name.lower()]: level for name, level in written.items()}

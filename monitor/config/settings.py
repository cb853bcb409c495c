"""The whole config."""

from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, model_validator

from monitor.config.alerts import Alerts
from monitor.config.base import Duration, Section
from monitor.config.events import Labels, Scores
from monitor.config.figures import Costs, Figures
from monitor.config.kafka import Kafka
from monitor.config.review import Review
from monitor.metrics.rules import Rules
from monitor.times import DAY


class Http(Section):
    host: str = "127.0.0.1"
    port: int = Field(9464, ge=0, le=65535)
    token: SecretStr | None = Field(None, min_length=1)


class Limits(Section):
    models: int = Field(8, ge=1, le=50)
    segment_values: int = Field(20, ge=1, le=100)
    waiting_labels: int = Field(10_000_000, ge=1)
    message_bytes: int = Field(1_000_000, ge=100)


class Config(Section):
    kafka: Kafka | None = None
    http: Http = Http()
    state_dir: Path = Path("state")
    scores: Scores = Scores()
    labels: Labels
    windows: list[Duration] = Field([Duration("1d"), Duration("7d")], min_length=1, max_length=8)
    retention: Duration | None = None
    segments: list[str] = Field([], max_length=8)
    costs: Costs | None = None
    figures: Figures = Figures()
    alerts: Alerts = Alerts()
    review: Review = Review()
    limits: Limits = Limits()

    @property
    def kept_for(self) -> int:
        """`retention`, or its default."""
        return self.retention or self.labels.maturity + max(self.windows) + 28 * DAY

    @property
    def rules(self) -> Rules:
        """What figures are measured by."""
        bounds = self.scores.range
        return Rules(
            costs=self.costs.prices if self.costs else None,
            max_fpr=self.figures.max_fpr,
            silence_is_legit=self.labels.silence_is_legit,
            probabilities=bounds is not None and bounds[0] >= 0 and bounds[1] <= 1,
        )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.kept_for < self.labels.maturity + max(self.windows):
            raise ValueError(
                f"retention is less than labels.maturity ({self.labels.maturity.text}) plus the longest "
                f"window ({max(self.windows).text}); raise it or leave it out"
            )
        if len(set(self.windows)) < len(self.windows):
            raise ValueError("windows lists one length twice; remove the repeat")
        if len({segment.casefold() for segment in self.segments}) < len(self.segments):
            raise ValueError("segments lists one name twice; remove the repeat")
        for objective in self.alerts.objectives:
            if objective.window not in (None, *self.windows) or objective.segment.keys() - set(self.segments):
                raise ValueError(
                    f"the objective on {objective.figure} names a window or segment that is not in "
                    "`windows` or `segments`; add it there"
                )
        self.scores.check_fields(self.segments)
        return self

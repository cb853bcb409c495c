"""Where scores and labels come from, and how to read them."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from monitor.config.base import Duration, Section


class Scores(Section):
    topic: str = "scores"
    threshold: float | None = None
    thresholds: dict[str, float] = Field(default_factory=dict)  # further named thresholds
    range: tuple[float, float] | None = (0, 1)  # None: unbounded
    fields: dict[str, str] = Field(default_factory=dict)


class Feed(Section):
    topic: str | None = None
    directory: Path | None = None
    max_silence: Duration | None = None  # by default learned from the feed's rhythm

    @property
    def name(self) -> str:
        return self.topic or str(self.directory)


class Labels(Section):
    maturity: Duration
    unlabelled: Literal["legit", "unknown"] = "legit"
    fields: dict[str, str] = Field(default_factory=dict)
    feeds: list[Feed] = Field(default_factory=lambda: [Feed(topic="labels")])

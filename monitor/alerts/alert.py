"""One incident."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from monitor.times import iso


@dataclass(frozen=True)
class Alert:
    name: str
    kind: Literal["performance", "data"]
    severity: Literal["page", "ticket"]
    model: str  # empty where the alert is about no one model
    segment: Mapping[str, str]  # empty for all traffic
    subject: str  # the feed or the objective, for alerts that exist once for each; else empty
    started_at: int
    resolved_at: int | None
    summary: str

    def as_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "segment": dict(self.segment),
            "started_at": iso(self.started_at),
            "resolved_at": None if self.resolved_at is None else iso(self.resolved_at),
        }

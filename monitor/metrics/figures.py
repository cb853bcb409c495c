"""Figures as they are reported: a value with its interval, or the reason that there is none."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Estimate(NamedTuple):
    value: float
    low: float | None = None  # the 95% interval, where the figure has one
    high: float | None = None


class Reason(NamedTuple):
    code: str  # snake_case, from a small fixed set: it becomes a Prometheus label
    text: str  # for people, with the date when the figure will be there if that is known


@dataclass
class Figures:
    """No key is in both."""

    metrics: dict[str, Estimate] = field(default_factory=dict)
    withheld: dict[str, Reason] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {
            "metrics": {
                key: {part: number for part, number in estimate._asdict().items() if number is not None}
                for key, estimate in self.metrics.items()
            },
            "withheld": {key: reason.text for key, reason in self.withheld.items()},
        }

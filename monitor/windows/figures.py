"""The figures of one view of one window, as they are reported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from monitor.metrics.figures import Figures

VIEWS = ("mature", "observed", "nowcast", "label_free")


class CurvePoint(NamedTuple):
    threshold: float
    fpr: float
    tpr: float
    cost: float | None


@dataclass(frozen=True)
class WindowFigures:
    window: str
    view: str
    model: str
    segment: Mapping[str, str]  # empty for all traffic
    transactions: int
    figures: Figures
    thresholds: Mapping[str, Figures] = field(default_factory=dict)  # the further named ones
    curve: tuple[CurvePoint, ...] = ()  # a few dozen points for plots; for all traffic only

    def as_json(self) -> dict[str, Any]:
        named = {name: figures.as_json() for name, figures in self.thresholds.items()}
        return {
            "window": self.window,
            "view": self.view,
            "model": self.model,
            "segment": dict(self.segment),
            "transactions": self.transactions,
            **self.figures.as_json(),
            **({"thresholds": named} if named else {}),
        }

"""Prometheus's text format.

prometheus-client escapes and sorts the labels anew for each sample. Here the dozens of samples of one window
share one label string, which is what keeps a scrape with many segments quick.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
PREFIX = "fraud_monitor_"

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    help: str
    labels: tuple[str, ...] = ()
    type: Literal["gauge", "counter"] = "gauge"

    def __str__(self) -> str:
        return self.name

    def labelled(self, *values: str) -> str:
        """An empty label is the same as none, to Prometheus."""
        pairs = zip(self.labels, values, strict=True)
        text = ",".join([f'{label}="{value.translate(_ESCAPES)}"' for label, value in pairs if value])
        return f"{{{text}}}" if text else ""


class Samples(defaultdict[Metric, list[str]]):
    """For each metric, its lines without the name: `{model="a"} 0.5`."""

    def __init__(self) -> None:
        super().__init__(list)

    def add(self, metric: Metric, value: float | None, *labels: str) -> None:
        """None adds nothing: an undefined figure is absent."""
        if value is not None:
            self[metric].append(f"{metric.labelled(*labels)} {float(value)!r}")

    def text(self) -> bytes:
        return "".join(
            [
                f"# HELP {metric} {metric.help}\n# TYPE {metric} {metric.type}\n{metric}"
                + f"\n{metric}".join(lines)
                + "\n"
                for metric, lines in self.items()
            ]
        ).encode()

"""A snapshot as Prometheus samples, the same for a scrape and for a backfill."""

from collections.abc import Mapping

from monitor.config.settings import Config
from monitor.serve import catalogue
from monitor.serve.exposition import Samples
from monitor.snapshot import Snapshot
from monitor.times import SECOND
from monitor.windows.figures import WindowFigures


def snapshot_samples(snapshot: Snapshot, config: Config) -> Samples:
    samples = Samples()
    for window in snapshot.windows:
        _add_window(samples, window)
    _add_alerts(samples, snapshot)
    for key, metric in catalogue.COUNTS.items():
        samples.add(metric, snapshot.counts.get(key, 0))
    for feed, reasons in snapshot.rejected.items():
        for reason, count in reasons.items():
            samples.add(catalogue.REJECTS, count, feed, reason)
    if snapshot.as_of is not None:
        samples.add(catalogue.CLOCK, snapshot.as_of / SECOND)
    return samples


def _segment(segment: Mapping[str, str]) -> str:
    return ",".join([f"{name}={value}" for name, value in segment.items()]) or "all"


def _add_window(samples: Samples, window: WindowFigures) -> None:
    where = (window.window, window.view, window.model)
    labels = catalogue.TRANSACTIONS.labelled(*where, _segment(window.segment))
    samples[catalogue.TRANSACTIONS].append(f"{labels} {window.transactions}")
    for key, estimate in window.figures.metrics.items():
        for metric, number in zip(catalogue.FIGURES[key], estimate, strict=True):
            if number is not None:
                samples[metric].append(f"{labels} {number}")
    if not window.segment:
        for key, reason in window.figures.withheld.items():
            samples.add(catalogue.WITHHELD, 1, *where, key, reason.code)


def _add_alerts(samples: Samples, snapshot: Snapshot) -> None:
    for alert in snapshot.alerts:
        if alert.resolved_at is None:
            incident = (
                alert.name,
                alert.kind,
                alert.severity,
                alert.model,
                _segment(alert.segment),
                alert.subject,
            )
            samples.add(catalogue.ALERT, 1, *incident)
            samples.add(catalogue.ALERT_INFO, 1, *incident, alert.summary)

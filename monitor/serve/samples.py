"""A snapshot as Prometheus samples, the same for a scrape and for a backfill."""

from collections.abc import Mapping

from monitor.config.settings import Config
from monitor.metrics.comparison import Comparison
from monitor.metrics.figures import Estimate
from monitor.serve import catalogue
from monitor.serve.catalogue import Bounded
from monitor.serve.exposition import Samples
from monitor.snapshot import Snapshot
from monitor.times import SECOND, WEEK
from monitor.windows.figures import WindowFigures
from monitor.wording import date

WEEKS = 12
CURVE_VIEWS = ("mature", "nowcast")
_RECENT = 2 * WEEK  # of changes and resolved alerts; Prometheus remembers the older ones


def snapshot_samples(snapshot: Snapshot, config: Config) -> Samples:
    samples = Samples()
    for key, metric in catalogue.COUNTS.items():
        samples.add(metric, snapshot.counts.get(key, 0))
    for feed, reasons in snapshot.rejected.items():
        for reason, count in reasons.items():
            samples.add(catalogue.REJECTS, count, feed, reason)
    samples.add(catalogue.CLOCK, _seconds(snapshot.as_of))

    longest = max(config.windows).text
    for window in snapshot.windows:
        _add_window(samples, window)
        if window.window == longest and window.view in CURVE_VIEWS:
            _add_curve(samples, window)
    # A model that is in no window has no series at all.
    models = sorted({window.model for window in snapshot.windows if not window.segment})
    for model in models:
        _add_model(samples, snapshot, model)
        _add_weeks(samples, snapshot, model)
    _add_feeds(samples, snapshot, config)
    _add_alerts(samples, snapshot, {"", *models})
    return samples


def _seconds(instant: int | None) -> float | None:
    return None if instant is None else instant / SECOND


def _segment(segment: Mapping[str, str]) -> str:
    return ",".join([f"{name}={value}" for name, value in segment.items()]) or "all"


def _add_estimate(samples: Samples, metrics: Bounded, estimate: Estimate, labels: str) -> None:
    """Nearly all of a large scrape comes through here."""
    for metric, number in zip(metrics, estimate, strict=True):
        if metric is not None and number is not None:
            samples[metric].append(f"{labels} {number}")


def _add_window(samples: Samples, window: WindowFigures) -> None:
    where = (window.window, window.view, window.model, _segment(window.segment))
    labels = catalogue.TRANSACTIONS.labelled(*where)
    samples[catalogue.TRANSACTIONS].append(f"{labels} {window.transactions}")
    for key, estimate in window.figures.metrics.items():
        _add_estimate(samples, catalogue.FIGURES[key], estimate, labels)
    for name, figures in window.thresholds.items():
        for key, metrics in catalogue.NAMED.items():
            if key in figures.metrics:
                _add_estimate(samples, metrics, figures.metrics[key], metrics.value.labelled(*where, name))
    if not window.segment:
        for key, reason in window.figures.withheld.items():
            samples.add(catalogue.WITHHELD, 1, *where[:-1], key, reason.code)


def _add_curve(samples: Samples, window: WindowFigures) -> None:
    for number, point in enumerate(window.curve):
        for key, metric in catalogue.CURVE.items():
            samples.add(metric, getattr(point, key), window.window, window.view, window.model, f"{number:02}")


def _add_model(samples: Samples, snapshot: Snapshot, model: str) -> None:
    lineage = snapshot.lineage
    samples.add(catalogue.MODEL, 1, model, lineage.role(model))
    if model in lineage.models and lineage.role(model) != "retired":
        samples.add(catalogue.THRESHOLD, lineage.models[model].threshold, model)
    changes = [
        change for change in lineage.changes if change.model == model and _recent(change.time, snapshot)
    ]
    for change in {change.text: change for change in changes[-10:]}.values():
        samples.add(catalogue.CHANGE, _seconds(change.time), model, change.kind, change.text)
    for baseline in snapshot.baselines:
        for key, metric in catalogue.BASELINE.items():
            if baseline.model == model and key in baseline.figures.metrics:
                samples.add(metric, baseline.figures.metrics[key].value, model)
    for delay in snapshot.delays:
        for share, age in delay.quantiles.items() if delay.model == model else ():
            samples.add(
                catalogue.DELAY, age / SECOND, model, "caught" if delay.flagged else "missed", f"{share:g}"
            )
    for pair in snapshot.comparisons:
        if pair.model == model and isinstance(pair.result, Comparison):
            labels = catalogue.AUC_LEAD.value.labelled(model, pair.against)
            _add_estimate(samples, catalogue.AUC_LEAD, pair.result.difference, labels)


def _add_feeds(samples: Samples, snapshot: Snapshot, config: Config) -> None:
    reach, end = config.labels.maturity + max(config.windows), snapshot.as_of or 0
    for feed in snapshot.feeds:
        samples.add(catalogue.FEED_STOPPED, feed.stopped, feed.feed)
        samples.add(catalogue.LAST_LABEL, _seconds(feed.last_label), feed.feed)
        samples.add(catalogue.USUAL_SILENCE, _seconds(feed.usual_silence), feed.feed)
        missed, through = 0, end - reach
        gaps = [gap for gap in feed.gaps if gap.end > through]
        for gap in gaps:  # in order of their start, and they may overlap
            missed += max(min(gap.end, end) - max(gap.start, through), 0)
            through = max(through, gap.end)
        samples.add(catalogue.FEED_GAPS, len(gaps), feed.feed)
        if feed.last_label is not None or gaps:
            samples.add(catalogue.FEED_COVERAGE, 1 - missed / reach, feed.feed)


def _add_weeks(samples: Samples, snapshot: Snapshot, model: str) -> None:
    for week in [week for week in snapshot.weeks if week.model == model and week.mature][-WEEKS:]:
        where = (model, date(week.start))
        samples.add(catalogue.WEEK_START, _seconds(week.start), *where)
        samples.add(catalogue.WEEK_THRESHOLD, week.deployed_threshold, *where)
        optimum = week.figures.metrics.get("optimal_threshold")
        for metrics, estimate in (
            (catalogue.WEEK_OPTIMUM, optimum),
            (catalogue.WEEK_GAP_COST, week.gap_cost),
        ):
            if estimate is not None:
                _add_estimate(samples, metrics, estimate, metrics.value.labelled(*where))


def _add_alerts(samples: Samples, snapshot: Snapshot, models: set[str]) -> None:
    latest = {
        (alert.name, alert.kind, alert.severity, alert.model, _segment(alert.segment), alert.subject): alert
        for alert in snapshot.alerts
        if alert.resolved_at is None or (alert.model in models and _recent(alert.resolved_at, snapshot))
    }
    for incident, alert in latest.items():
        samples.add(catalogue.ALERT_FIRED, _seconds(alert.started_at), *incident)
        samples.add(catalogue.ALERT_RESOLVED, _seconds(alert.resolved_at), *incident)
        if alert.resolved_at is None:
            samples.add(catalogue.ALERT, 1, *incident)
            samples.add(catalogue.ALERT_INFO, 1, *incident, alert.summary)
    for (name, model), reason in {(it.name, it.model): it.reason for it in snapshot.waiting}.items():
        if model in models:
            samples.add(catalogue.WAITING, 1, name, model, reason)


def _recent(instant: int, snapshot: Snapshot) -> bool:
    return snapshot.as_of is None or instant > snapshot.as_of - _RECENT

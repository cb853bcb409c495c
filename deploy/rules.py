"""The Prometheus rules, and Alertmanager's inhibitions."""

from typing import NamedTuple

from monitor.alerts.catalogue import ALERTS, AlertType
from monitor.serve import catalogue
from monitor.serve.catalogue import DISK_FREE, DISK_SIZE, LEDGER_SIZE, READY, SNAPSHOT_AGE

_OURS = f'{{job=~"{catalogue.JOB}.*"}}'
_UNLESS_READY = f"unless on (job) {READY} == 1"


class Watch(NamedTuple):
    """An alert about the monitor itself, which only Prometheus can raise."""

    alert: AlertType
    condition: str
    wait: str


def _watch(name: str, meaning: str, condition: str, wait: str) -> Watch:
    return Watch(AlertType(name, "data", "page", meaning), condition, wait)


WATCHES = (
    _watch(
        "MonitorDown",
        "The monitor cannot be scraped, so no other alert can fire.",
        # A target can vanish with its pod; looking back a day keeps its job's name.
        f"(present_over_time(up{_OURS}[1d]) {_UNLESS_READY})\nor absent_over_time(up{_OURS}[1d])",
        "2m",
    ),
    _watch(
        "MonitorRestarting",
        "The monitor has started again four times or more in half an hour.",
        f"changes((max by (job) (last_over_time(process_start_time_seconds{_OURS}[5m])))[30m:15s]) >= 4",
        "0s",
    ),
    _watch(
        "SnapshotStale",
        "The monitor answers, but its figures and alerts have not moved on for over five minutes.",
        f"{SNAPSHOT_AGE} > 300",
        "1m",
    ),
    _watch(
        "DiskLow",
        "The disk that holds the state is over 90% full. The monitor stops when it is full.",
        # A tenth of a large shared disk can be plenty for a small ledger.
        f"{DISK_FREE} < 0.1 * {DISK_SIZE}\nand {DISK_FREE} < {LEDGER_SIZE} + 2^30",
        "5m",
    ),
)
ALL_ALERTS = {**ALERTS, **{watch.alert.name: watch.alert for watch in WATCHES}}


def rule_groups():
    rules = [_handed_on(alert) for alert in ALERTS.values()] + [_watched(watch) for watch in WATCHES]
    return {"groups": [{"name": "fraud-monitor", "rules": rules}]}


def inhibitions():
    return [
        {
            "source_matchers": [f"alertname = {alert.name}", *_only_as_a_page(alert)],
            "target_matchers": [f"alertname =~ {'|'.join(alert.explains)}"],
            "equal": ["job"],
        }
        for alert in ALERTS.values()
        if alert.explains
    ]


def _only_as_a_page(alert):
    """A user may make it a ticket, and a ticket must not silence a page."""
    return ["severity = page"] if any(ALERTS[name].severity == "page" for name in alert.explains) else []


def _held(name, condition, labels):
    """While the monitor is away, what was firing goes on firing: silence resolves nothing.

    `instance` is left out of the labels, since a pod's address changes at each restart.
    """
    was_firing = f'ALERTS{{alertname="{name}", alertstate="firing"}}'
    held = f"{was_firing} and on (job) present_over_time(up{_OURS}[1d]) {_UNLESS_READY}"
    return _grouped(f"({condition})\nor ({held})", labels)


def _grouped(expression, labels):
    indented = expression.replace("\n", "\n  ")
    return f"group by ({', '.join(('job', *labels))}) (\n  {indented}\n)\n"


def _handed_on(alert):
    labels = [label for label in catalogue.INCIDENT if label != "name"]
    # The summary is looked up, and not a label of the alert, so that new wording is not a new alert.
    identity = ("job", "model", "subject")
    selector = f'{catalogue.ALERT_INFO}{{name="{alert.name}",{",".join(f"{it}=%q" for it in identity)}}}'
    found = f"printf `{selector}` {' '.join(f'$labels.{it}' for it in identity)} | query"
    summary = (
        f'{{{{ with {found} }}}}{{{{ first . | label "summary" }}}}{{{{ else }}}}{alert.meaning}{{{{ end }}}}'
    )
    return {
        "alert": alert.name,
        "expr": _held(alert.name, f'{catalogue.ALERT}{{name="{alert.name}"}}', labels),
        "annotations": _annotations(alert, summary),
    }


def _watched(watch):
    alert = watch.alert
    down = alert.name == "MonitorDown"
    return {
        "alert": alert.name,
        "expr": _grouped(watch.condition, ()) if down else _held(alert.name, watch.condition, ()),
        "for": watch.wait,
        "labels": {"kind": alert.kind, "severity": alert.severity},
        "annotations": _annotations(alert, alert.meaning),
    }


def _annotations(alert, summary):
    if alert.kind == "data":
        dashboard = "fraud-pipeline?var-job={{ $labels.job | urlquery }}"
    else:
        uid = "fraud-threshold" if alert.name == "ThresholdStale" else "fraud-performance"
        chosen = (
            f"var-{label}={{{{ $labels.{label} | urlquery }}}}" for label in ("job", "model", "segment")
        )
        dashboard = f"{uid}?{'&'.join(chosen)}"
    return {
        "summary": summary,
        "description": alert.meaning,
        "dashboard_url": f"{_link('grafana_url')}/d/{dashboard}",
        "runbook_url": alert.runbook(_link("runbook_url")),
    }


def _link(name):
    """From links.yml, so that it is known even while the monitor is down."""
    return f'{{{{ with query "fraud_monitor:links" }}}}{{{{ first . | label "{name}" }}}}{{{{ end }}}}'

"""Every Prometheus metric. The collector, the rules, the dashboards and the reference page all read this."""

from typing import Literal, NamedTuple

from monitor.metrics.catalogue import CATALOGUE
from monitor.serve.exposition import PREFIX, Metric

SECTIONS: dict[str, list[Metric]] = {}  # as the reference page lists them


class _Section:
    def __init__(self, title: str) -> None:
        self._metrics = SECTIONS[title] = []

    def __call__(self, name: str, help: str, *labels: str) -> Metric:
        type: Literal["gauge", "counter"] = "counter" if name.endswith("_total") else "gauge"
        self._metrics.append(Metric(PREFIX + name, help, labels, type))
        return self._metrics[-1]


class Bounded(NamedTuple):
    """In the order of an Estimate."""

    value: Metric
    low: Metric
    high: Metric


def _bounded(section: _Section, name: str, help: str, *labels: str) -> Bounded:
    value = section(name, help, *labels)
    low, high = (
        Metric(f"{value}_{end}", f"The {end} end of the 95% interval of {value}.", labels)
        for end in ("low", "high")
    )
    return Bounded(value, low, high)


WINDOW = ("window", "view", "model", "segment")

_figures = _Section("Figures")
TRANSACTIONS = _figures("transactions", "Transactions in the window, labelled or not.", *WINDOW)
FIGURES = {key: _bounded(_figures, key, figure.description, *WINDOW) for key, figure in CATALOGUE.items()}
WITHHELD = _figures(
    "withheld", "1 for each figure of all traffic that is absent.", *WINDOW[:3], "figure", "reason"
)

_alerts = _Section("Alerts")
INCIDENT = ("name", "kind", "severity", "model", "segment", "subject")
ALERT = _alerts("alert", "1 for each alert that is firing.", *INCIDENT)
ALERT_INFO = _alerts("alert_info", "The present summary of each alert that is firing.", *INCIDENT, "summary")

_events = _Section("Events")
COUNTS = {
    "scores": _events("scores_total", "Scores stored."),
    "duplicate_scores": _events("duplicate_scores_total", "Scores dropped as repeats of a stored one."),
    "expired_scores": _events("expired_scores_total", "Scores dropped as older than retention."),
    "rejected_scores": _events("rejected_scores_total", "Scores that could not be read."),
    "labels": _events("labels_total", "Labels stored."),
    "rejected_labels": _events("rejected_labels_total", "Labels that could not be read."),
    "unmatched_labels": _events("unmatched_labels", "Labels that have found no transaction."),
}
REJECTS = _events("rejects_total", "Events that could not be read, by reason.", "feed", "reason")
CLOCK = _events("clock_timestamp_seconds", "The event time at which the windows end.")

_process = _Section("The running monitor")
READY = _process("ready", "1 once the monitor has figures to serve, 0 while it starts.")
SNAPSHOT_AGE = _process(
    "snapshot_age_seconds", "Time since the figures were known to hold all that is stored."
)
SOURCE_UP = _process("source_up", "1 while the source can be read, 0 while it cannot.")
LAG = _process("lag_messages", "Messages not yet stored.", "topic", "partition")
SILENCE = _process("feed_silence_seconds", "Wall-clock time since the feed's last message.", "feed")
LEDGER_SIZE = _process("ledger_bytes", "The size of the ledger on disk.")
DISK_FREE = _process("disk_free_bytes", "Free space on the disk that holds the state.")
DISK_SIZE = _process("disk_size_bytes", "The size of the disk that holds the state.")

"""Every Prometheus metric. The collector, the rules, the dashboards and the reference page all read this."""

from typing import Literal, NamedTuple

from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.measure import NAMED_THRESHOLD_KEYS
from monitor.serve.exposition import PREFIX, Metric

JOB = "fraud-monitor"  # the rules and the backfill count on this name for the scrape job
SECTIONS: dict[str, list["Metric | Bounded"]] = {}  # as the reference page lists them


class Bounded(NamedTuple):
    """In the order of an Estimate."""

    value: Metric
    low: Metric | None
    high: Metric | None


class _Section:
    def __init__(self, title: str) -> None:
        self._metrics = SECTIONS[title] = []

    def __call__(self, name: str, help: str, *labels: str) -> Metric:
        type: Literal["gauge", "counter"] = "counter" if name.endswith("_total") else "gauge"
        self._metrics.append(metric := Metric(PREFIX + name, help, labels, type))
        return metric

    def bounded(self, name: str, help: str, *labels: str, interval: bool = True) -> Bounded:
        name = PREFIX + name
        low, high = (
            Metric(f"{name}_{end}", f"The {end} end of the 95% interval of {name}.", labels)
            if interval
            else None
            for end in ("low", "high")
        )
        self._metrics.append(bounded := Bounded(Metric(name, help, labels), low, high))
        return bounded


_VIEW = ("window", "view", "model")
_RATES = (
    "auc",
    "tpr",
    "fpr",
    "precision",
    "fraud_rate",
    "flag_rate",
    "approved_fraud_rate",
    "cost_per_transaction",
)

_figures = _Section("Figures")
_WINDOW = (*_VIEW, "segment")
TRANSACTIONS = _figures("transactions", "Transactions in the window, labelled or not.", *_WINDOW)
FIGURES = {
    key: _figures.bounded(key, figure.description, *_WINDOW, interval=figure.has_interval)
    for key, figure in CATALOGUE.items()
}
WITHHELD = _figures(
    "withheld", "1 for each figure of all traffic that is absent.", *_VIEW, "figure", "reason"
)

_named = _Section("Further named thresholds")
NAMED = {
    key: _named.bounded(
        f"named_{key}",
        CATALOGUE[key].description,
        *_WINDOW,
        "threshold",
        interval=CATALOGUE[key].has_interval,
    )
    for key in NAMED_THRESHOLD_KEYS
}

_curve = _Section("The ROC and cost curves of the longest window")
_POINT = (*_VIEW, "point")  # numbered, since thresholds as labels would make new series at every scrape
CURVE = {
    "threshold": _curve("curve_threshold", "The threshold at this point of the curve.", *_POINT),
    "fpr": _curve("curve_fpr", "The false positive rate at that threshold.", *_POINT),
    "tpr": _curve("curve_tpr", "The recall at that threshold.", *_POINT),
    "cost": _curve("curve_cost", "The total cost at that threshold.", *_POINT),
}

_models = _Section("Models and their baselines")
MODEL = _models("model_info", "1 for each model in a window, as live, shadow or retired.", "model", "role")
THRESHOLD = _models("deployed_threshold", "The threshold in force; absent while several are.", "model")
CHANGE = _models(
    "change_timestamp_seconds",
    "The event time of a recent change of model or threshold.",
    "model",
    "kind",
    "change",
)
BASELINE = {
    key: _models(f"baseline_{key}", f"{CATALOGUE[key].title} in the baseline, for all traffic.", "model")
    for key in _RATES
}
AUC_LEAD = _models.bounded(
    "auc_lead",
    "AUC less that of the main live model, on mature transactions that both scored.",
    "model",
    "against",
)

_weeks = _Section("The last mature weeks")
_WEEK = ("model", "week")
WEEK_START = _weeks("week_start_timestamp_seconds", "The Monday on which the week begins.", *_WEEK)
WEEK_THRESHOLD = _weeks(
    "week_deployed_threshold", "The threshold that most of the week's transactions had.", *_WEEK
)
WEEK_OPTIMUM = _weeks.bounded(
    "week_optimal_threshold", "The week's cheapest threshold, in hindsight.", *_WEEK
)
WEEK_GAP_COST = _weeks.bounded("week_gap_cost", "What the week cost beyond its least cost.", *_WEEK)

_alerts = _Section("Alerts")
INCIDENT = ("name", "kind", "severity", "model", "segment", "subject")
ALERT = _alerts("alert", "1 for each alert that is firing.", *INCIDENT)
ALERT_INFO = _alerts("alert_info", "1 for each alert that is firing, with its summary.", *INCIDENT, "summary")
ALERT_FIRED = _alerts(
    "alert_fired_timestamp_seconds", "The event time at which a recent alert fired.", *INCIDENT
)
ALERT_RESOLVED = _alerts(
    "alert_resolved_timestamp_seconds", "The event time at which it resolved.", *INCIDENT
)
WAITING = _alerts("detector_waiting", "1 for each detector that cannot work yet.", "name", "model", "reason")

_events = _Section("Events")
COUNTS = {
    "scores": _events("scores_total", "Scores stored."),
    "duplicate_scores": _events("duplicate_scores_total", "Scores dropped as repeats of a stored one."),
    "expired_scores": _events("expired_scores_total", "Scores dropped as older than retention."),
    "rejected_scores": _events("rejected_scores_total", "Scores that could not be read."),
    "labels": _events("labels_total", "Labels stored."),
    "rejected_labels": _events("rejected_labels_total", "Labels that could not be read."),
    "ignored_labels": _events("ignored_labels_total", "Labels whose value the config ignores."),
    "unmatched_labels": _events("unmatched_labels", "Labels that have found no transaction."),
}
REJECTS = _events("rejects_total", "Events that could not be read, by reason.", "feed", "reason")
CLOCK = _events("clock_timestamp_seconds", "The event time at which the windows end.")

_labels = _Section("Label feeds and delay")
FEED_STOPPED = _labels(
    "feed_stopped", "1 while the feed has been silent for far longer than is usual.", "feed"
)
LAST_LABEL = _labels(
    "feed_last_label_timestamp_seconds", "The event time of the feed's newest label.", "feed"
)
USUAL_SILENCE = _labels(
    "feed_usual_silence_seconds", "A long silence for this feed, yet an ordinary one.", "feed"
)
FEED_GAPS = _labels("feed_gaps", "The gaps in the feed since the longest mature window began.", "feed")
FEED_COVERAGE = _labels(
    "feed_coverage", "The share of the time since then that lies outside those gaps.", "feed"
)
DELAY = _labels(
    "label_delay_seconds",
    "The age by which this share of the caught, or missed, frauds is reported.",
    "model",
    "frauds",
    "share",
)

_process = _Section("The running monitor")
INFO = _process("build_info", "Always 1.", "version")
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

"""Whether the monitor can see: its sources, its labels, and what it withholds."""

from grafana_foundation_sdk.models import dashboard as models

from grafana.panels import DASHED, WRAPPED, listing, matrix, number, over_time, wide
from grafana.queries import MODEL, history, now, per_second
from monitor.serve import catalogue as metrics
from monitor.serve.catalogue import COUNTS

_NOT_SCRAPED = "The monitor was not scraped"


def rows():
    return {
        "Now": _numbers(),
        "Intake": _intake(),
        "Labels": [_feeds(), _delay(), _unmatched()],
        "What is not known": [_withheld(), _waiting()],
        "Resources": _resources(),
    }


def _state(title, description, query, bad, good):
    results = {
        str(value): models.ValueMappingResult(text=text, color=colour)
        for value, (text, colour) in enumerate(((bad, "red"), (good, "green")))
    }
    panel = number(title, description, query, "none")
    return panel.mappings([models.ValueMap(options=results)])


def _numbers():
    free = f"{now(metrics.DISK_FREE)} / {now(metrics.DISK_SIZE)}"
    clock = (
        "How far the newest event time is behind the wall clock. It grows with a backlog, or with silence."
    )
    return [
        _state(
            "Monitor",
            "Whether the monitor is scraped and ready.",
            f"{now(metrics.READY)} or vector(0)",
            "Down",
            "Up",
        ),
        _state("Kafka", metrics.SOURCE_UP.help, now(metrics.SOURCE_UP), "Unreadable", "Readable"),
        number("Backlog", metrics.LAG.help, f"sum({now(metrics.LAG, by='topic, partition')})", "short"),
        number("Event clock behind", clock, f"time() - {now(metrics.CLOCK)}", "s"),
        number("Snapshot age", metrics.SNAPSHOT_AGE.help, now(metrics.SNAPSHOT_AGE), "s"),
        number("Disk free", metrics.DISK_FREE.help, free, "percentunit"),
    ]


def _chart(title, description, lines, unit, styles=None, width=12):
    return over_time(title, description, lines, unit, styles, width, _NOT_SCRAPED).axis_soft_min(0)


def _intake():
    stored = {
        key.replace("_", " "): per_second(metric)
        for key, metric in COUNTS.items()
        if metric.type == "counter"
    }
    rejects = {
        "all": " + ".join(per_second(COUNTS[key]) for key in ("rejected_scores", "rejected_labels")),
        "{{feed}}: {{reason}}": per_second(metrics.REJECTS, "feed, reason"),
    }
    lag = f"sum by (topic) ({history(metrics.LAG, by='topic, partition')})"
    silence = history(metrics.SILENCE, by="feed")
    return [
        _chart("Messages a second", "Each message read is on exactly one line.", stored, "short"),
        _chart(
            "Rejects a second",
            "Messages that could not be read. `fraud-monitor rejects` gives their places.",
            rejects,
            "short",
            {"all": DASHED},
        ),
        _chart(
            "Lag",
            "Messages not yet stored. A backlog on any topic holds the clock back.",
            {"{{topic}}": lag},
            "short",
        ),
        _chart("Silence", metrics.SILENCE.help, {"{{feed}}": silence}, "s"),
    ]


def _feeds():
    last = now(metrics.LAST_LABEL, by="feed")
    columns = {
        "Stopped": now(metrics.FEED_STOPPED, by="feed"),
        "Last label": f"1000 * {last}",
        "Usual silence": now(metrics.USUAL_SILENCE, by="feed"),
        "Gaps": now(metrics.FEED_GAPS, by="feed"),
        "Coverage": now(metrics.FEED_COVERAGE, by="feed"),
    }
    units = ("bool_yes_no", "dateTimeAsIso", "s", "none", "percentunit")
    return matrix(
        "Label feeds",
        f"Each feed, in event time. Coverage: {metrics.FEED_COVERAGE.help}",
        "feed",
        "Feed",
        columns,
        {name: {"unit": unit, "noValue": "not known yet"} for name, unit in zip(columns, units, strict=True)},
        height=5,
        absent="No label feed is known yet",
    )


def _delay():
    shares = {"10% reported by": "0.1", "Half reported by": "0.5", "90% reported by": "0.9"}
    return matrix(
        "Label delay",
        "How old a fraud is when it is reported, learned from the chosen model's mature transactions. If 90% "
        "takes nearly all of `labels.maturity`, that is too short.",
        "frauds",
        "Frauds",
        {name: now(metrics.DELAY, by="frauds", share=share, **MODEL) for name, share in shares.items()},
        {name: {"unit": "s", "decimals": 1} for name in shares},
        width=12,
        absent="It is learned once transactions are mature",
    )


def _unmatched():
    return _chart(
        "Labels without a transaction",
        "A steady climb means that labels and scores do not share their ids. Labels for transactions "
        "from before the monitor began also count here, and level off after one maturity.",
        {"unmatched": history(COUNTS["unmatched_labels"])},
        "short",
    )


def _withheld():
    return listing(
        "Withheld figures",
        "Figures of the chosen model and window that are absent, and why. The status page and /snapshot give "
        "the date when each will be there.",
        now(metrics.WITHHELD, by="view, figure, reason", window="$window", **MODEL),
        {"view": "View", "reason": "Why", "figure": "Figure"},
        absent="None",
        width=12,
        height=10,
    ).filterable(True)


def _waiting():
    return listing(
        "Detectors that cannot work yet",
        "While a detector is listed here, its silence means nothing.",
        now(metrics.WAITING, by="name, model, reason"),
        {"name": "Alert", "model": "Model", "reason": "Because"},
        absent="None",
        styles={"Alert": wide(170), "Model": wide(110), "Because": WRAPPED},
        width=12,
        height=10,
    )


def _resources():
    disk = {"ledger": history(metrics.LEDGER_SIZE), "free": history(metrics.DISK_FREE)}
    memory = {"resident": history("process_resident_memory_bytes")}
    return [
        _chart("Disk", "The ledger stops growing once it holds `retention`.", disk, "bytes", width=8),
        _chart("Memory", "It follows the config's limits, and not the traffic.", memory, "bytes", width=8),
        _chart("CPU", "Cores in use.", {"cores": per_second("process_cpu_seconds_total")}, "none", width=8),
    ]

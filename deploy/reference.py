"""docs/metrics.md."""

from monitor.serve.catalogue import SECTIONS, Bounded


def metric_tables():
    return (
        "\n".join(
            f"\n## {title}\n\n| Name | Labels | Meaning |\n| --- | --- | --- |\n"
            + "\n".join(map(_row, metrics))
            for title, metrics in SECTIONS.items()
        )
        + "\n"
    )


def _row(entry):
    metric = entry.value if isinstance(entry, Bounded) else entry
    interval = " ±" if isinstance(entry, Bounded) and entry.low else ""
    return f"| `{metric}`{interval} | {', '.join(metric.labels)} | {metric.help} |"

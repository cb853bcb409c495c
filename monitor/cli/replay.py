"""`fraud-monitor replay`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from monitor.cli.options import AsJson, ConfigPath, Until, instant, refuse_future


def replay(
    config_path: ConfigPath,
    scores: Annotated[str, Argument(help="A CSV, JSON Lines or Parquet file, or a quoted glob.")],
    labels: Annotated[
        str | None, Argument(help="Likewise. Without it, labels are a column of SCORES.")
    ] = None,
    until: Until = None,
    state: Annotated[Path | None, Option(metavar="DIR", help="Keep the state here, for `run`.")] = None,
    as_json: AsJson = False,
    openmetrics: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the figures' history, to backfill Prometheus.")
    ] = None,
    step: Annotated[
        str, Option(metavar="SPAN", help="The time between the samples of --openmetrics.")
    ] = "1d",
) -> None:
    """Send files through the engine in event-time order, and print the windows, the weeks and the alerts."""
    from contextlib import nullcontext

    from monitor.cli.printing import print_snapshot
    from monitor.config.load import load_config
    from monitor.serve.backfill import backfilling, step_of
    from monitor.service import opened, replaying
    from monitor.sources.files.source import FileSource

    config, end = load_config(config_path), instant(until)
    if state:
        refuse_future(end)
    every = step_of(step)
    source = FileSource(scores, labels, config, end, every if openmetrics else None)
    history = backfilling(openmetrics, every) if openmetrics else nullcontext()
    with history as backfill, opened(config, state) as engine:
        for _ in replaying(engine, source):
            if backfill:
                backfill.record(engine)
        snapshot = engine.snapshot()
    print_snapshot(snapshot, config, as_json)
    if any(alert.name == "ScoresStopped" and alert.resolved_at is None for alert in snapshot.alerts):
        logging.getLogger(__name__).info(
            "The replay runs past the last score, so ScoresStopped fired. If the export just ends there, "
            "ignore it, or end with --until."
        )

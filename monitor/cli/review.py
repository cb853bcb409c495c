"""`fraud-monitor review`."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from monitor.cli.options import AsJson, ConfigPath, Until, instant, write_output
from monitor.times import iso

if TYPE_CHECKING:
    from monitor.config.settings import Config
    from monitor.review.page import Format


def review(
    config_path: ConfigPath,
    scores: Annotated[
        str | None,
        Argument(help="A file or a quoted glob. Without it, the state is read, also during `run`."),
    ] = None,
    labels: Annotated[
        str | None, Argument(help="Likewise. Without it, labels are a column of SCORES.")
    ] = None,
    until: Until = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help="The page; a name in .csv gets the candidate thresholds."
        ),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="By default, the live model with the most traffic.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether the threshold should move and what that is worth, and write the weekly review page."""
    from monitor.cli.terminal import terminal
    from monitor.config.load import load_config

    fetch = _reviewed(load_config(config_path), scores, labels, model, instant(until))
    text = fetch("json").decode()
    said = json.loads(text)
    if output is None and not as_json:
        output = Path(f"review-{said['as_of'][:10]}.html")
    if output:
        write_output(output, fetch("csv" if output.suffix.lower() == ".csv" else "html"))
    if as_json:
        print(text)
        return
    console = terminal()
    console.print(said["headline"], style="bold")
    console.print(said["sentence"], *(f"- {note}" for note in said["notes"]), sep="\n", soft_wrap=True)
    console.print(f"Wrote {output}", soft_wrap=True)


def _reviewed(
    config: "Config", scores: str | None, labels: str | None, model: str | None, until: int | None
) -> "Callable[[Format], bytes]":
    from urllib.parse import urlencode

    from monitor.ledger.storage.database import StateInUse
    from monitor.review.page import written
    from monitor.review.review import review as make
    from monitor.serve.client import ask
    from monitor.service import replayed, stored
    from monitor.sources.files.source import FileSource

    opened = replayed(config, FileSource(scores, labels, config, until)) if scores else stored(config)
    try:
        with opened as engine:
            snapshot = engine.snapshot(segments=False)
            if scores:  # a file of scores ends before its labels do, which is no outage
                alerts = [
                    each for each in snapshot.alerts if each.resolved_at or each.name != "ScoresStopped"
                ]
                snapshot = replace(snapshot, alerts=alerts)
            made = make(engine.ledger, snapshot, model, until)
    except StateInUse:
        asked = {"model": model, "until": None if until is None else iso(until)}
        query = urlencode({name: value for name, value in asked.items() if value is not None})
        return lambda form: ask(config, f"/review{'' if form == 'html' else f'.{form}'}?{query}")
    return lambda form: written(made, form)

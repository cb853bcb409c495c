"""Every command and endpoint, on a small and a large input.

    python -m benchmarks.commands [--small 10000] [--large 10000000]

The input is 100 days of simulated transactions with two segments. Each time is of one run; that of an
endpoint is its first answer, before any cache can help.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.files import DAYS, labelled
from benchmarks.processes import COMMAND, heading, row, run
from monitor.serve.routes import ROUTES
from tests.support.broker import Broker, why_no_broker
from tests.support.running import Running

FORMATS = ("parquet", "csv", "jsonl")
SENT_SHARE = 0.05  # of the rows, that `simulate` sends to Kafka for `check` to sample

Timings = Iterator[tuple[str, str]]


def timed(name: str, *arguments: object) -> tuple[str, str]:
    result = run(COMMAND, *arguments)
    return name, f"{result.seconds:.2f} s, {result.peak_mb:,.0f} MB"


def on_files(folder: Path, rows: int) -> Timings:
    size = ("--days", DAYS, "--per-day", rows // DAYS)
    for form in FORMATS:
        yield timed(f"`simulate`, {form}", "simulate", "quiet", "-o", folder / form, "--format", form, *size)
    config = ("-c", folder / "parquet/config.yaml")
    files = {form: (folder / f"{form}/scores.{form}", folder / f"{form}/labels.{form}") for form in FORMATS}
    for form in FORMATS:
        file = folder / f"labelled.{form}"
        labelled(*files["parquet"]).query("rows", f"COPY rows TO '{file}'")
        yield timed(f"`evaluate`, {form}", "evaluate", file, *config)
        if form == "parquet":
            yield timed("`evaluate -o`", "evaluate", file, *config, "-o", folder / "evaluation.html")
        file.unlink()
    for form in FORMATS:
        yield timed(f"`replay`, {form}", "replay", *files[form], *config)
    replay = ("replay", *files["parquet"], *config)
    yield timed("`replay --state`", *replay, "--state", folder / "state")
    yield timed("`replay --openmetrics`", *replay, "--openmetrics", folder / "history.txt")
    yield timed("`review`, files", "review", *files["parquet"], *config, "-o", folder / "review.html")


def on_state(folder: Path, settings: dict) -> Timings:
    for name in ("state", "restored"):
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(settings | {"state_dir": str(folder / name)}))
    config = ("-c", folder / "state.yaml")
    yield timed("`review`, state", "review", *config, "-o", folder / "review.html")
    yield timed("`rejects`", "rejects", *config)
    yield timed("`backup`", "backup", folder / "backup.zip", *config)
    yield timed("`restore`", "restore", folder / "backup.zip", "-c", folder / "restored.yaml")


def on_broker(folder: Path, rows: int, settings: dict, broker: Broker) -> Timings:
    def with_topics() -> dict:
        scores, labels = (broker.new_topic(name) for name in ("scores", "labels"))
        return settings | {
            "kafka": {"bootstrap_servers": [broker.address]},
            "scores": settings["scores"] | {"topic": scores},
            "labels": settings["labels"] | {"feeds": [{"topic": labels}]},
            "review": {"copies": 0},
        }

    (config := folder / "kafka.yaml").write_text(yaml.safe_dump(with_topics()))
    size = ("--days", DAYS, "--per-day", max(round(rows * SENT_SHARE / DAYS), 1))
    yield timed(
        f"`simulate` to Kafka, {SENT_SHARE:.0%} of the rows", "simulate", "quiet", "-c", config, *size
    )
    yield timed("`check`", "check", "-c", config)
    with Running(folder, with_topics()) as monitor:
        began = time.perf_counter()
        monitor.until(lambda snapshot: snapshot["windows"])
        yield "`run`, to its first figures", f"{time.perf_counter() - began:.2f} s"
        monitor.until(lambda snapshot: any(entry["segment"] for entry in snapshot["windows"]))
        for path in ROUTES:
            began = time.perf_counter()
            monitor.get(path)
            yield f"`{path}`", f"{1000 * (time.perf_counter() - began):,.0f} ms"


def timings(rows: int, broker: Broker) -> Timings:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from on_files(folder, rows)
        settings = yaml.safe_load((folder / "parquet/config.yaml").read_text())
        yield from on_state(folder, settings)
        yield from on_broker(folder, rows, settings, broker)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=10_000_000)
    options = parser.parse_args()
    if reason := why_no_broker():
        sys.exit(reason)
    run(COMMAND, "demo", "--once")  # so that nothing is left to compile
    heading("", f"{options.small:,} rows", f"{options.large:,} rows")
    row(*timed("`--help`", "--help"), "")
    row(*timed("`demo --once`", "demo", "--once"), "")
    with Broker() as broker:
        small = dict(timings(options.small, broker))
        for name, large in timings(options.large, broker):
            row(name, small[name], large)


if __name__ == "__main__":
    main()

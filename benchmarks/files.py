"""`evaluate`, `replay` and `--help` as whole processes, beside their peers on the same simulated files.

    python -m benchmarks.files [--rows 10000000] [--runs 3] [--only evaluate]

`replay` reads about `--rows` transactions over 100 days, and `evaluate` half as many. Each time is the
median of the runs. The peers run in the interpreter that PEERS_PYTHON names.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = Path(sys.executable).with_name("fraud-monitor")
PEERS = Path(__file__).with_name("peers")
PEERS_PYTHON = Path(os.environ.get("PEERS_PYTHON", ".venv-peers/bin/python"))
NO_TELEMETRY = {"NML_DISABLE_USAGE_LOGGING": "1", "DO_NOT_TRACK": "1"}
DAYS, THRESHOLD = 100, 0.5

# Run in a process of its own, since a child's peak memory starts at that of its parent.
JOIN_LABELS = """
import sys, duckdb
scores, labels, target = sys.argv[1:]
duckdb.sql(
    '''SELECT s.*, coalesce(l.is_fraud, false) AS is_fraud FROM read_parquet($scores) AS s
       LEFT JOIN (SELECT transaction_id, arg_max(is_fraud, timestamp) AS is_fraud
                  FROM read_parquet($labels) GROUP BY ALL) AS l USING (transaction_id)''',
    params={"scores": scores, "labels": labels},
).write_parquet(target)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def run(*command: object) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=os.environ | NO_TELEMETRY
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            sys.exit(f"{command[0]} {command[1]} ended with {child.returncode}:\n{errors.read()[-2000:]}")
        unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit, output.read())


def median_run(runs: int, *command: object) -> Run:
    results = [run(*command) for _ in range(runs)]
    return Run(
        *(statistics.median(column) for column in list(zip(*results, strict=True))[:3]), results[0].output
    )


def show(task: str, tool: str, result: Run, ours: Run, rows: int | None = None) -> None:
    rate = f"{rows / result.seconds:,.0f}" if rows else ""
    print(
        f"| {task} | {tool} | {result.seconds:.2f} | {result.cpu_seconds:.2f} | {result.peak_mb:.0f} "
        f"| {rate} | {result.seconds / ours.seconds:.1f} |",
        flush=True,
    )


def simulated(folder: Path, rows: int) -> tuple[Path, Path, Path]:
    run(COMMAND, "simulate", "quiet", "-o", folder, "--days", DAYS, "--per-day", max(rows // DAYS, 1))
    return folder / "scores.parquet", folder / "labels.parquet", folder / "config.yaml"


def time_evaluate(folder: Path, rows: int, runs: int) -> None:
    scores, labels, config = simulated(folder, rows // 2)
    labelled = folder / "labelled.parquet"
    run(sys.executable, "-c", JOIN_LABELS, scores, labels, labelled)
    ours = median_run(runs, COMMAND, "evaluate", labelled, "-c", config, "--json")
    result = json.loads(ours.output)
    rows = result["transactions"]
    show(f"evaluate, {rows:,} rows", "fraud-monitor", ours, ours, rows)
    for tool, script in (
        ("pandas and scikit-learn", "evaluate_sklearn.py"),
        ("Evidently", "evaluate_evidently.py"),
    ):
        peer = median_run(runs, PEERS_PYTHON, PEERS / script, labelled, THRESHOLD)
        show("", tool, peer, ours, rows)
        for key, value in json.loads(peer.output).items():
            if not math.isclose(value, result["metrics"][key]["value"], rel_tol=1e-6):
                sys.exit(f"{tool} gives {key} {value}, and fraud-monitor {result['metrics'][key]['value']}.")


def time_replay(folder: Path, rows: int, runs: int) -> None:
    scores, labels, config = simulated(folder, rows)
    ours = median_run(runs, COMMAND, "replay", scores, labels, "-c", config, "--json")
    rows = json.loads(ours.output)["counts"]["scores"]
    show(f"replay, {rows:,} rows", "fraud-monitor", ours, ours, rows)
    peer = median_run(runs, PEERS_PYTHON, PEERS / "replay_nannyml.py", scores, labels, THRESHOLD)
    show("", "NannyML", peer, ours, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["help", "evaluate", "replay"])
    options = parser.parse_args()
    if options.only != "help" and not PEERS_PYTHON.exists():
        sys.exit(f"{PEERS_PYTHON} is missing. Run `make peers`, or set PEERS_PYTHON.")

    print("| Task | Tool | Seconds | CPU seconds | Peak MB | Rows a second | Time against ours |")
    print("| --- " * 7 + "|")
    if options.only in (None, "help"):
        usage = median_run(max(options.runs, 5), COMMAND, "--help")
        show("--help", "fraud-monitor", usage, usage)
    for name, task in (("evaluate", time_evaluate), ("replay", time_replay)):
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                task(Path(folder), options.rows, options.runs)


if __name__ == "__main__":
    main()

"""`evaluate` and `replay` as whole processes, beside their peers on the same simulated files.

    python -m benchmarks.files [--rows 10000000] [--runs 3] [--only evaluate]

`replay` reads about `--rows` transactions over 100 days, and `evaluate` half as many. Each time is the
median of the runs.
"""

import argparse
import json
import math
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.processes import COMMAND, PEERS, PEERS_PYTHON, Run, heading, in_turns, require_peers, row, run

DAYS, THRESHOLD = 100, 0.5


def simulated(folder: Path, rows: int) -> tuple[Path, Path, Path]:
    run(COMMAND, "simulate", "quiet", "-o", folder, "--days", DAYS, "--per-day", max(rows // DAYS, 1))
    return folder / "scores.parquet", folder / "labels.parquet", folder / "config.yaml"


def labelled(scores: Path, labels: Path) -> duckdb.DuckDBPyRelation:
    """Each score with its newest label."""
    return duckdb.sql(f"""
        SELECT s.*, coalesce(l.is_fraud, false) AS is_fraud FROM read_parquet('{scores}') AS s
        LEFT JOIN (SELECT transaction_id, arg_max(is_fraud, timestamp) AS is_fraud
                   FROM read_parquet('{labels}') GROUP BY ALL) AS l USING (transaction_id)""")


def show(task: str, results: dict[str, Run]) -> None:
    ours = results["fraud-monitor"]
    for tool, its in results.items():
        times = (f"{its.seconds:.1f}", f"{its.cpu_seconds:.1f}", f"{its.peak_mb:,.0f}")
        row(
            task if its is ours else "",
            tool,
            *times,
            "" if its is ours else f"{its.seconds / ours.seconds:.1f}",
        )


def time_evaluate(folder: Path, rows: int, runs: int) -> None:
    scores, labels, config = simulated(folder, rows // 2)
    labelled(scores, labels).write_parquet(str(file := folder / "labelled.parquet"))
    scripts = {"pandas and scikit-learn": "evaluate_sklearn.py", "Evidently": "evaluate_evidently.py"}
    ours, *peers = in_turns(
        runs,
        [COMMAND, "evaluate", file, "-c", config, "--json"],
        *([PEERS_PYTHON, PEERS / script, file, THRESHOLD] for script in scripts.values()),
    )
    result, by_tool = json.loads(ours.output), dict(zip(scripts, peers, strict=True))
    show(f"`evaluate`, {result['transactions']:,} rows", {"fraud-monitor": ours, **by_tool})
    for tool, peer in by_tool.items():
        for key, value in json.loads(peer.output).items():
            if not math.isclose(value, result["metrics"][key]["value"], rel_tol=1e-6):
                sys.exit(f"{tool} gives {key} {value}, and fraud-monitor {result['metrics'][key]['value']}.")


def time_replay(folder: Path, rows: int, runs: int) -> None:
    scores, labels, config = simulated(folder, rows)
    ours, peer = in_turns(
        runs,
        [COMMAND, "replay", scores, labels, "-c", config, "--json"],
        [PEERS_PYTHON, PEERS / "replay_nannyml.py", scores, labels, THRESHOLD],
    )
    show(
        f"`replay`, {json.loads(ours.output)['counts']['scores']:,} rows",
        {"fraud-monitor": ours, "NannyML": peer},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["evaluate", "replay"])
    options = parser.parse_args()
    require_peers()
    heading("Task", "Tool", "Seconds", "CPU seconds", "Peak MB", "Time against ours")
    for name, task in (("evaluate", time_evaluate), ("replay", time_replay)):
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                task(Path(folder), options.rows, options.runs)


if __name__ == "__main__":
    main()

"""Timing whole processes, ours and the peers'."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

COMMAND = Path(sys.executable).with_name("fraud-monitor")
PEERS = Path(__file__).with_name("peers")
PEERS_PYTHON = Path(os.environ.get("PEERS_PYTHON", ".venv-peers/bin/python"))

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile every import again
os.environ |= {"NML_DISABLE_USAGE_LOGGING": "1", "DO_NOT_TRACK": "1"}

# A child's peak memory starts at that of its parent, so a small process stands between.
_LAUNCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - start
print("\\n", seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, file=sys.stderr)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def require_peers() -> None:
    if not PEERS_PYTHON.exists():
        sys.exit(f"{PEERS_PYTHON} is missing. Run `make peers`, or set PEERS_PYTHON.")


def run(*command: object) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        line = [sys.executable, "-S", "-c", _LAUNCH, *map(str, command)]
        done = subprocess.run(line, stdout=output, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            sys.exit(f"{command[0]} {command[1]} failed:\n{done.stderr[-2000:]}")
        output.seek(0)
        return Run(*map(float, done.stderr.split()[-3:]), output.read())


def in_turns(runs: int, *commands: list[object]) -> list[Run]:
    """Each command's median. They take turns, so that a slow spell of the machine falls on all."""
    turns = [[run(*command) for command in commands] for _ in range(runs)]
    return [
        Run(*(statistics.median(column) for column in list(zip(*own, strict=True))[:3]), own[0].output)
        for own in zip(*turns, strict=True)
    ]


def heading(*columns: str) -> None:
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)

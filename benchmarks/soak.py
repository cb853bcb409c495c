"""Kills `run` at random moments, and holds its figures and alerts to those of a replay of the same events.

python -m benchmarks.soak [--kills 200] [--seed 0]
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.support.broker import Broker, why_no_broker
from tests.support.rehearsal import STREAM, Rehearsal, outcome
from tests.support.running import Running


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if reason := why_no_broker():
        sys.exit(reason)

    with tempfile.TemporaryDirectory() as name, Broker() as broker:
        rehearsal = Rehearsal(Path(name), replace(STREAM, per_day=10_000, seed=options.seed))
        settings, *topics = rehearsal.on_topics(broker)
        monitor = Running(Path(name) / "monitor", settings)
        try:
            cut_short = rehearsal.kill_repeatedly(broker, monitor, *topics, options.kills, options.seed)
            rehearsal.assert_undisturbed(monitor)
        finally:
            monitor.kill()
    expected = rehearsal.expected
    print(f"{options.kills} kills, {cut_short} of them before all waiting events were shown.")
    print(f"{expected['counts']['scores']:,} scores and {len(expected['alerts'])} alerts.")
    print(f"All {len(outcome(expected)):,} figures and alert times agree with the replay.")


if __name__ == "__main__":
    main()

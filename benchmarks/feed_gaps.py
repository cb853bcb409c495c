"""How often a healthy label feed is taken to have a gap, and how soon a stopped one is found.

    python -m benchmarks.feed_gaps [--streams 3] [--seed 0]

Each simulated feed is healthy for 100 days, and is judged every three hours. Then it stops.
"""

import argparse
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from monitor.events.batch import Batch
from monitor.ledger.ledger import Ledger
from monitor.simulator.scenarios import config_for
from monitor.simulator.source import SimulatedSource
from monitor.simulator.stream import Stream
from monitor.times import DAY, HOUR, WEEK
from monitor.windows.feeds.coverage import Feeds

HEALTHY_DAYS, TICK = 100, 3 * HOUR
FRAUDS_A_DAY = (2, 20, 200)
DELIVERIES = {
    "as they come": lambda time: time,
    "daily file": lambda time: (time // DAY + 1) * DAY,
    "weekday file": lambda time: (
        np.busday_offset((time // DAY + 1).astype("M8[D]"), 0, "forward").astype(np.int64) * DAY
    ),
    "weekly file": lambda time: (time // WEEK + 1) * WEEK,
}


def judged(stream: Stream, scores: pa.Table, labels: pa.Table) -> tuple[bool, float]:
    """Whether a gap was ever seen while it was healthy, and the days that it took to see the stop."""
    stop = stream.at(HEALTHY_DAYS)
    with TemporaryDirectory() as folder, closing(Ledger(Path(folder), config_for(stream))) as ledger:
        with ledger.transaction():
            ledger.store(Batch(scores, labels.filter(labels["time"].to_numpy() <= stop)), None)
        feeds = Feeds(ledger)
        false = any(feeds.coverage(tick).gaps for tick in range(stream.start, stop, TICK))
        found = (tick for tick in range(stop, stream.end, TICK) if feeds.coverage(tick).feeds[0].stopped)
        return false, (next(found, np.inf) - stop) / DAY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("Feeds with a false gap; median days to find the stop\n")
    print(f"| Frauds a day | {' | '.join(DELIVERIES)} |\n|{' --- |' * (len(DELIVERIES) + 1)}")
    for frauds in FRAUDS_A_DAY:
        results = []
        for seed in range(options.seed, options.seed + options.streams):
            stream = replace(
                Stream(), seed=seed, days=HEALTHY_DAYS + 40, per_day=800, fraud_rate=frauds / 800
            )
            batches = list(SimulatedSource(stream, config_for(stream)).batches({}))
            scores, labels = (
                pa.concat_tables(getattr(batch, name) for batch in batches) for name in ("scores", "labels")
            )
            column, times = labels.column_names.index("time"), labels["time"].to_numpy()
            delivered = (
                labels.set_column(column, "time", pa.array(stamp(times))) for stamp in DELIVERIES.values()
            )
            results.append([judged(stream, scores, each) for each in delivered])
        cells = (
            f"{false.sum():.0f} of {len(false)}; {np.median(days):.1f}"
            for false, days in np.transpose(results, (1, 2, 0))
        )
        print(f"| {frauds} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

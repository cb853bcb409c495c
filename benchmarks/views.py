"""How close each view comes to the truth, and how often its 95% intervals hold it, over simulated streams.

    python -m benchmarks.views [--streams 200] [--seed 1000] [--only NAME]

Each stream has 200 frauds a day among 2,500 transactions, and goes through the real ledger. Its 7-day
window is read at some hour of its ninth week, and one and two weeks later.

The truth is that of the simulated population, with
the frauds that are reported by `maturity`; for `mature`, by the age that its transactions have.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from monitor.events.batch import Batch
from monitor.ledger.ledger import Ledger
from monitor.metrics.figures import Figures
from monitor.simulator.population import Population, population
from monitor.simulator.scenarios import config_for
from monitor.simulator.source import SimulatedSource
from monitor.simulator.stream import Stream
from monitor.times import MINUTE, WEEK
from monitor.windows.windows import Windows

USUAL = Stream(per_day=2500, fraud_rate=0.08, days=77)
REGIMES = {
    "clumped": USUAL,
    "propensity": replace(USUAL, blocking="declared", propensity=0.05),
    "independent": replace(USUAL, frauds_per_card=1),
    "weekdays": replace(USUAL, weekday_chargebacks=True),
}
KEYS = (
    "auc",
    "tpr",
    "fpr",
    "precision",
    "fraud_rate",
    "approved_fraud_rate",
    "amount_recall",
    "cost_per_transaction",
)


def views_at(stream: Stream, times: Sequence[int]) -> list[dict[str, Figures]]:
    """The 7-day views at each time. The ledger is filled directly, as alerts would only cost time."""
    config = config_for(stream, windows=["7d"], segments=[])
    batches = list(SimulatedSource(stream, config, until=times[-1]).batches({}))
    scores, labels = (
        pa.concat_tables(getattr(batch, name) for batch in batches) for name in ("scores", "labels")
    )
    with TemporaryDirectory() as folder, closing(Ledger(Path(folder), config)) as ledger:
        with ledger.transaction():
            ledger.store(Batch(scores, labels), None)
            ledger.summarise(times[-1])
        windows = Windows(ledger)
        return [{entry.view: entry.figures for entry in windows.totals(now, {})} for now in times]


def truths(of: Population, threshold: float) -> dict[str, float]:
    missed = of.fraud_rate * (1 - of.tpr(threshold))
    return {
        "auc": of.auc,
        "tpr": of.tpr(threshold),
        "fpr": of.fpr(threshold),
        "precision": of.precision(threshold),
        "fraud_rate": of.fraud_rate,
        "approved_fraud_rate": missed / (1 - of.flag_rate(threshold)),
        "amount_recall": of.amount_recall(threshold),
        "cost_per_transaction": of.cost(threshold) / of.transactions,
    }


def measure_regime(regime: Stream, seeds: range) -> None:
    held, errors = defaultdict(list), defaultdict(list)
    for seed in seeds:
        stream = replace(regime, seed=seed)
        first = stream.at(56) + int(np.random.default_rng(seed).integers(WEEK // MINUTE)) * MINUTE
        times = [first, first + WEEK, first + 2 * WEEK]
        for now, views in zip(times, views_at(stream, times), strict=True):
            then = now - stream.maturity
            recent = truths(population(stream, now - WEEK, now, known_by=stream.maturity), stream.threshold)
            mature = population(stream, then - WEEK, then, known_by=stream.maturity + WEEK // 2)
            for view, figures in views.items():
                for key, truth in (truths(mature, stream.threshold) if view == "mature" else recent).items():
                    if estimate := figures.metrics.get(key):
                        held[view, key].append(estimate.low <= truth <= estimate.high)
                        errors[view, key].append(estimate.value - truth)

    print(f"| Figure | {' | '.join(views)} |\n|{' --- |' * (len(views) + 1)}")
    for title, cell in (
        *((f"`{key}` held", lambda view, key=key: f"{np.mean(held[view, key]):.1%}") for key in KEYS),
        ("windows with a recall", lambda view: str(len(errors[view, "tpr"]))),
        ("mean absolute error of recall", lambda view: f"{np.abs(errors[view, 'tpr']).mean():.3f}"),
        ("bias of recall", lambda view: f"{np.mean(errors[view, 'tpr']):+.3f}"),
        ("bias of AUC", lambda view: f"{np.mean(errors[view, 'auc']):+.4f}"),
    ):
        print(f"| {title} | {' | '.join(map(cell, views))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--only", choices=REGIMES)
    options = parser.parse_args()
    for name, regime in REGIMES.items():
        if options.only in (None, name):
            print(f"\n{name}\n")
            measure_regime(regime, range(options.seed, options.seed + options.streams))


if __name__ == "__main__":
    main()

"""Holds the weekly review to the simulator's truth, and times it on a large ledger.

    python -m benchmarks.review advice [--weeks 200] [--seed 1000]
    python -m benchmarks.review speed [--rows 50000000] [--spread] [--directory DIR]

`advice` reviews each week of quiet streams, whose best threshold is 0.5. It asks for advice at 0.5, and as if
the threshold had just been set too high or too low. The truth counts every fraud, reported or not.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from monitor.alerts.catalogue import ALERTS
from monitor.review.basis import choose_basis
from monitor.review.ladder import Deployed
from monitor.review.study import study
from monitor.service import opened
from monitor.simulator.population import population
from monitor.simulator.scenarios import config_for, scenario
from monitor.simulator.source import SimulatedSource
from monitor.simulator.stream import MODEL
from monitor.times import DAY, WEEK
from monitor.windows.feeds.coverage import Feeds

CASES = {  # scenario, transactions a day, thresholds to ask at
    "2,000 a day": ("quiet", 2_000, (0.5, 0.9, 0.2)),
    "20,000 a day": ("quiet", 20_000, (0.5, 0.9, 0.75, 0.2)),
    "20,000 a day, propensity 0.05": ("blocking-propensity", 20_000, (0.5,)),
}
WEEKS_A_STREAM = 100
FIRST_WEEK = 10  # by then five weeks are mature


@dataclass
class Record:
    """Of the reviews at one threshold."""

    verdicts: Counter = field(default_factory=Counter)
    covered: list = field(default_factory=list)  # for each saving that the page states
    regrets: list = field(default_factory=list)  # the cost of following the verdict, beyond the least

    def add(self, threshold, said, truth):
        self.verdicts[said.verdict] += 1
        if said.ground != "no_better" and (move := said.runner_up or said.advised):
            saving = truth.weekly_cost(threshold) - truth.weekly_cost(move.threshold)
            self.covered.append(move.weekly_saving.low <= saving <= move.weekly_saving.high)
        followed = said.advised.threshold if said.advised else threshold
        self.regrets.append(truth.cost(followed) / truth.cost(truth.optimal_threshold()) - 1)

    def cells(self):
        return [
            *(str(self.verdicts[key]) for key in ("lower", "hold", "raise", "insufficient_evidence")),
            f"{sum(self.covered)} of {len(self.covered)}",
            f"{np.mean(self.regrets):.1%}",
            f"{np.mean(np.array(self.regrets) <= 0.02):.1%}",
        ]


def follow(stream, records):
    """Reviews each week. Returns whether each week's range of cheapest thresholds held the true one."""
    config = config_for(stream, segments=[], alerts={"severity": dict.fromkeys(ALERTS, "off")})
    with opened(config, None) as engine:
        ledger, feeds = engine.ledger, Feeds(engine.ledger)
        for batch in engine.consume(SimulatedSource(stream, config, step=WEEK)):
            if batch.now < stream.start + FIRST_WEEK * WEEK or batch.now % WEEK:
                continue
            basis = choose_basis(ledger, ledger.deployments(), MODEL, feeds.coverage(batch.now))
            truth = population(stream, basis.first, basis.last)
            for threshold, record in records.items():
                record.add(threshold, study(ledger, MODEL, basis, Deployed(threshold)).advice, truth)
        return [
            best.low <= population(stream, week.start, week.end).optimal_threshold() <= best.high
            for week in engine.weeks.latest(stream.end)
            if (best := week.figures.metrics.get("optimal_threshold"))
        ]


def advice(weeks, seed, cases):
    print("| Stream | Threshold | Lower | Hold | Raise | Not enough | Covered | Mean regret | Within 2% |")
    print("| --- " * 9 + "|")
    for case in cases or CASES:
        name, per_day, thresholds = CASES[case]
        records, held = {threshold: Record() for threshold in thresholds}, []
        for number, done in enumerate(range(0, weeks, WEEKS_A_STREAM)):
            days = (FIRST_WEEK + min(WEEKS_A_STREAM, weeks - done)) * WEEK // DAY
            held += follow(scenario(name, seed=seed + number, per_day=per_day, days=days), records)
        for threshold, record in records.items():
            print("|", " | ".join([case, str(threshold), *record.cells()]), "|")
        print(f"{case}: the weekly range held the best threshold in {sum(held)} of {len(held)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("advice", "speed"))
    parser.add_argument("--weeks", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--spread", action="store_true")
    parser.add_argument("--directory", type=Path)
    asked = parser.parse_args()
    if asked.part == "advice":
        advice(asked.weeks, asked.seed, asked.case)
    else:
        from benchmarks.review_speed import speed

        speed(asked.rows, asked.spread, asked.directory)

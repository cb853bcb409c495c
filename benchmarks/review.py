"""Holds the weekly review to the simulator's truth, and times it on a large ledger.

    python -m benchmarks.review advice [--weeks 200] [--seed 1000]
    python -m benchmarks.review speed [--rows 50000000] [--directory DIR]

`advice` reviews each week of quiet streams, whose best threshold is 0.5. It asks for advice at 0.5, and as if
the threshold had just been set too high or too low. The truth counts every fraud, reported or not.
"""

import argparse
from collections import Counter, defaultdict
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
from monitor.windows.coverage import Feeds

CASES = {  # scenario, transactions a day, thresholds to ask at
    "2,000 a day": ("quiet", 2_000, (0.5, 0.9, 0.2)),
    "20,000 a day": ("quiet", 20_000, (0.5, 0.9, 0.75, 0.2)),
    "20,000 a day, propensity 0.05": ("blocking-propensity", 20_000, (0.5,)),
}
WEEKS_A_STREAM = 50
FIRST_WEEK = 10  # by then five weeks are mature


def weekly_advice(stream, thresholds):
    """Yields the threshold asked at, the advice, the week's own figures, and the truth of the weeks it rests on."""
    config = config_for(stream, segments=[], alerts={"severity": dict.fromkeys(ALERTS, "off")})
    with opened(config, None) as engine:
        ledger, feeds = engine.ledger, Feeds(engine.ledger)
        for batch in engine.consume(SimulatedSource(stream, config, step=WEEK)):
            if batch.now < stream.start + FIRST_WEEK * WEEK or batch.now % WEEK:
                continue
            basis = choose_basis(ledger, ledger.deployments(), MODEL, feeds.coverage(batch.now))
            truth = population(stream, basis.first, basis.last)
            for threshold in thresholds:
                yield threshold, study(ledger, MODEL, basis, Deployed(threshold)).advice, truth
        truth_of = [
            (week, population(stream, week.start, week.end)) for week in engine.weeks.latest(stream.end)
        ]
        ranges = [(week.figures.metrics.get("optimal_threshold"), truth) for week, truth in truth_of]
        yield (
            None,
            [(best.low <= truth.optimal_threshold() <= best.high) for best, truth in ranges if best],
            None,
        )


def advice(weeks, seed, cases):
    print(
        "| Stream | Threshold | Lower | Hold | Raise | Not enough | Interval covers | Regret: mean, 95th, worst |"
    )
    print("| --- " * 8 + "|")
    for case, (name, per_day, thresholds) in CASES.items():
        if cases and not any(case == wanted for wanted in cases):
            continue
        verdicts, covered, regrets, ranges = defaultdict(Counter), defaultdict(list), defaultdict(list), []
        for number, done in enumerate(range(0, weeks, WEEKS_A_STREAM)):
            days = (FIRST_WEEK + min(WEEKS_A_STREAM, weeks - done)) * WEEK // DAY
            stream = scenario(name, seed=seed + number, per_day=per_day, days=days)
            for threshold, said, truth in weekly_advice(stream, thresholds):
                if threshold is None:
                    ranges += said
                    continue
                verdicts[threshold][said.verdict] += 1
                moved = said.verdict in ("lower", "raise")
                if said.ground != "no_better" and (move := said.advised if moved else said.runner_up):
                    saving = truth.weekly_cost(threshold) - truth.weekly_cost(move.threshold)
                    covered[threshold].append(move.weekly_saving.low <= saving <= move.weekly_saving.high)
                if said.advised:
                    least = truth.cost(truth.optimal_threshold())
                    regrets[threshold].append(truth.cost(said.advised.threshold) / least - 1)
        for threshold in thresholds:
            counts = (verdicts[threshold][key] for key in ("lower", "hold", "raise", "insufficient_evidence"))
            regret = np.array(regrets[threshold] or [np.nan])
            print(
                f"| {case} | {threshold} | {' | '.join(map(str, counts))} "
                f"| {np.mean(covered[threshold]):.0%} of {len(covered[threshold])} "
                f"| {regret.mean():.1%}, {np.quantile(regret, 0.95):.1%}, {regret.max():.1%} |",
                flush=True,
            )
        print(
            f"{case}: a week's range of cheapest thresholds held the true one {np.mean(ranges):.0%} of the time"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("advice", "speed"))
    parser.add_argument("--weeks", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--directory", type=Path)
    asked = parser.parse_args()
    if asked.part == "advice":
        advice(asked.weeks, asked.seed, asked.case)
    else:
        from benchmarks.review_speed import speed

        speed(asked.rows, asked.directory)

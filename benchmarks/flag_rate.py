"""How soon FlagRateShift pages when the flag rate triples, and how often it pages on a quiet stream.

    python -m benchmarks.flag_rate [--years 50] [--seed 50000]

Each stream lasts a year after a baseline of 28 days. Its frauds are the simulator's own rows, bursts and all.
Its legitimate transactions are independent, so only their counts are drawn, which makes centuries affordable.
The counts go straight to the detector's statistics; the tests cover the way there through the ledger.
"""

import argparse
from dataclasses import replace

import numpy as np

from monitor.alerts.flag_rate.evidence import MEMORY, next_calm, next_shift
from monitor.alerts.flag_rate.rhythm import PERIOD, FlagRhythm
from monitor.config.alerts import Alerts
from monitor.simulator import world
from monitor.simulator.rows import day_rows
from monitor.simulator.stream import Change, Stream
from monitor.times import DAY, MINUTE

FACTOR = Alerts().flag_rate_factor
BASELINE, YEAR, TRIPLED_FOR, TRIALS_A_YEAR = 28, 365, 10, 4
MINUTES, PERIODS = DAY // MINUTE, DAY // PERIOD
TRAFFIC = {
    "2,000 a day": Stream(per_day=2000),
    "20,000 a day": Stream(per_day=20_000),
    "200,000 a day": Stream(per_day=200_000),
    "10 a second on average": Stream(per_day=864_000),
    "10 a second, steady": Stream(per_day=864_000, rhythm=False),
}


def by_minute(stream, days):
    """Rows and flags."""
    frauds_only = replace(stream, per_day=stream.per_day * stream.fraud_rate, fraud_rate=1, change=Change())
    legit, slot = ~world.IS_FRAUD, world.SLOT // MINUTE
    counts = []
    for day in days:
        random, today = np.random.default_rng([stream.seed, day, 2]), world.conditions(stream, day)
        chance = world.normal_tail(world.latent_of(stream.threshold) - today.mean[..., legit])
        expected = today.expected[..., legit]
        rows = random.poisson(expected.sum(axis=(1, 2)).repeat(slot) / slot)
        flags = random.binomial(rows, np.average(chance, (1, 2), expected).repeat(slot))
        frauds = day_rows(frauds_only, day)
        minute = frauds.time % DAY // MINUTE
        counts.append(
            [rows + np.bincount(minute, None, MINUTES), flags + np.bincount(minute, frauds.flagged, MINUTES)]
        )
    return np.concatenate(counts, axis=1)


def by_period(counts):
    return counts.reshape(2, -1, PERIOD // MINUTE).sum(axis=2)


def pages(flags, expected, rhythm):
    count = 0
    while shift := next_shift(flags, expected, 0, rhythm, FACTOR):
        count += 1
        calm = next_calm(flags[shift.stop :], expected[shift.stop :], 0, rhythm, FACTOR, shift.ratio)
        after = shift.stop + calm.stop if calm else len(flags)
        flags, expected = flags[after:], expected[after:]
    return count


def one_year(stream):
    """The false pages, and the minutes to the page for triplings that begin at random minutes."""
    quiet = by_minute(stream, range(BASELINE + YEAR))
    rows, flags = by_period(quiet)
    starts, watched = stream.start + PERIOD * np.arange(len(rows)), BASELINE * PERIODS
    busy = np.flatnonzero(rows[:watched])
    rhythm = FlagRhythm.learned(starts[busy], rows[busy], flags[busy])
    rate = rhythm.rate(starts)
    false_pages = pages(flags[watched:], (rows * rate)[watched:], rhythm)

    random, delays = np.random.default_rng(stream.seed), []
    tripled = replace(stream, change=Change(flag_factor=3), change_day=0, days=BASELINE + YEAR)
    for day in random.integers(BASELINE + 7, BASELINE + YEAR - TRIPLED_FOR, TRIALS_A_YEAR):
        minute, counts = random.integers(MINUTES), quiet[:, : (day + TRIPLED_FOR) * MINUTES].copy()
        began = day * MINUTES + minute
        counts[:, began:] = by_minute(tripled, range(day, day + TRIPLED_FOR))[:, minute:]
        first = began * MINUTE // PERIOD - MEMORY
        rows, flags = by_period(counts)[:, first:]
        shift = next_shift(flags, rows * rate[first:][: len(rows)], MEMORY, rhythm, FACTOR)
        delays.append((first + shift.stop) * PERIOD // MINUTE - began if shift else np.inf)
    return false_pages, delays


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--years", type=int, default=50, help="for each kind of traffic")
    parser.add_argument("--seed", type=int, default=50_000)
    options = parser.parse_args()
    print("| Traffic | False pages a year | Median minutes | 90th percentile | Within 15 minutes |")
    print("| --- | --- | --- | --- | --- |")
    for number, (name, stream) in enumerate(TRAFFIC.items()):
        seeds = options.seed + number * options.years + np.arange(options.years)
        false_pages, delays = zip(*(one_year(replace(stream, seed=int(seed))) for seed in seeds), strict=True)
        median, late = np.quantile(delays, [0.5, 0.9], method="higher")
        print(
            f"| {name} | {np.mean(false_pages):.2f} ({sum(false_pages)} in {options.years}) | "
            f"{median:,.0f} | {late:,.0f} | {np.mean(np.less_equal(delays, 15)):.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""How often the 95% intervals hold the truth, over simulated samples.

    python -m benchmarks.intervals [--samples 2000] [--seed 1] [--only NAME]

Each sample's size varies by a quarter, as windows do; at one fixed size the coverage of any interval
for a small count swings by points.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from monitor.metrics.curve import Curve
from monitor.metrics.measure import measure
from monitor.metrics.normal import Z95, normal_cdf, normal_quantile
from monitor.metrics.ranking import delong
from monitor.metrics.rows import tally_of_rows
from monitor.metrics.rules import Costs, Price, Rules

COSTS = Costs(Price(2), Price(5, 0.02), Price(15, 1))
RULES = Rules(COSTS, probabilities=False)
MEAN_AMOUNT, MEAN_FRAUD_AMOUNT = 60, 150
KEYS = ("auc", "tpr", "fpr", "precision", "fraud_rate", "youden_j", "tpr_at_fpr", "amount_recall", "cost")


@dataclass(frozen=True)
class Regime:
    """Legitimate scores are standard normal; frauds are `shift` higher, but for a `hidden` share."""

    frauds: int = 200
    rows: int = 10_000
    shift: float = 3.0
    hidden: float = 0.0
    fpr: float = 0.01
    spread: float = 1.0  # of the logarithm of amounts
    missing: float = 0.0  # the share of rows with no amount
    propensity: float | None = None

    def recall(self, fpr: float) -> float:
        return self.hidden * fpr + (1 - self.hidden) * normal_cdf(self.shift + normal_quantile(fpr))

    def truth(self, rows: int) -> dict[str, float]:
        rate, tpr, fpr = self.frauds / self.rows, self.recall(self.fpr), self.fpr
        shares = (rate * tpr, (1 - rate) * fpr, rate * (1 - tpr), (1 - rate) * (1 - fpr))
        amounts = (MEAN_FRAUD_AMOUNT, MEAN_AMOUNT) * 2
        cost = sum(
            share * (price.fixed + price.amount_rate * amount)
            for share, price, amount in zip(shares, COSTS, amounts, strict=True)
        )
        return {
            "auc": self.hidden / 2 + (1 - self.hidden) * normal_cdf(self.shift / 2**0.5),
            "tpr": tpr,
            "fpr": fpr,
            "precision": shares[0] / (shares[0] + shares[1]),
            "fraud_rate": rate,
            "youden_j": tpr - fpr,
            "tpr_at_fpr": self.recall(RULES.max_fpr),
            "amount_recall": tpr,
            "cost": cost * rows,
        }

    def sample(self, random: np.random.Generator):
        rows = round(self.rows * random.uniform(0.75, 1.25))
        fraud = random.random(rows) < self.frauds / self.rows
        score = random.normal(size=rows) + self.shift * (fraud & (random.random(rows) >= self.hidden))
        flagged = score >= -normal_quantile(self.fpr)
        amount = np.where(fraud, MEAN_FRAUD_AMOUNT, MEAN_AMOUNT) * random.lognormal(
            -(self.spread**2) / 2, self.spread, rows
        )
        amount[random.random(rows) < self.missing] = np.nan
        if self.propensity is None:
            return tally_of_rows(score, fraud, flagged, amount=amount)
        blocked = flagged & (random.random(rows) >= self.propensity)
        return tally_of_rows(
            score,
            fraud & ~blocked,
            flagged,
            legit=~fraud & ~blocked,
            amount=amount,
            blocked=blocked,
            propensity=np.where(flagged, self.propensity, 1.0),
        )


USUAL = Regime()
REGIMES = {
    "200 frauds": USUAL,
    "1,000 frauds": Regime(frauds=1000, rows=20_000, hidden=0.1),
    "50 frauds": Regime(frauds=50, rows=4000),
    "20 frauds": Regime(frauds=20, rows=2000, shift=2.5),
    "5 frauds, weak model": Regime(frauds=5, rows=1000, shift=0.8, fpr=0.1),
    "20 frauds, a tenth hidden": Regime(frauds=20, rows=2000, shift=3.5, hidden=0.1),
    "100 frauds, a tenth hidden": Regime(frauds=100, rows=5000, shift=3.5, hidden=0.1),
    "weak model": Regime(frauds=60, rows=2000, shift=0.8, fpr=0.1),
    "recall 97%": replace(USUAL, shift=4.2),
    "FPR 0.05%": replace(USUAL, fpr=0.0005),
    "even amounts": replace(USUAL, spread=0.3),
    "very skewed amounts": replace(USUAL, spread=1.5),
    "half the amounts missing": replace(USUAL, missing=0.5),
    "propensity 0.2": replace(USUAL, propensity=0.2),
    "propensity 0.05": replace(USUAL, propensity=0.05),
    "propensity 0.05, 1,000 frauds": Regime(frauds=1000, rows=20_000, hidden=0.1, propensity=0.05),
}


def coverage(regime: Regime, samples: int, seed: int) -> dict[str, float]:
    """By figure, the share of its intervals that held the truth. `plain` is DeLong's own interval."""
    random = np.random.default_rng(seed)
    held = {key: [] for key in (*KEYS, "plain")}
    for _ in range(samples):
        tally = regime.sample(random)
        truth = regime.truth(tally.rows.sum())
        metrics = measure(tally, RULES, KEYS).metrics
        for key, estimate in metrics.items():
            held[key].append(estimate.low <= truth[key] <= estimate.high)
        if "auc" in metrics:
            area, variance = delong(Curve(tally))
            held["plain"].append(abs(area - truth["auc"]) <= Z95 * variance**0.5)
    return {key: float(np.mean(hits)) for key, hits in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="run the regimes whose name holds this")
    options = parser.parse_args()
    print("| Regime | " + " | ".join(f"`{key}`" for key in KEYS) + " | plain DeLong |")
    print("| --- " * (len(KEYS) + 2) + "|")
    for number, (name, regime) in enumerate(REGIMES.items()):
        if options.only in name:
            shares = coverage(regime, options.samples, options.seed * 100 + number).values()
            print(f"| {name} | " + " | ".join(f"{100 * share:.1f}" for share in shares) + " |", flush=True)


if __name__ == "__main__":
    main()

"""The label-free view beside NannyML's CBPE, which runs in the interpreter that PEERS_PYTHON names.

    python -m benchmarks.label_free [--streams 30] [--seed 0]

Both learn from the same labelled rows, and then estimate the same unlabelled ones. Each row's true chance of
fraud is known, so the truth has no sampling error of its own.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.processes import PEERS, PEERS_PYTHON, run
from monitor.config.settings import Config
from monitor.events.batch import Batch
from monitor.events.decoder import Decoder
from monitor.ledger.ledger import Ledger
from monitor.times import DAY, HOUR
from monitor.windows.windows import Windows

CONFIG = Config.model_validate(
    {"scores": {"threshold": 0.5}, "labels": {"maturity": "30d"}, "windows": ["1h"]}
)
START, REFERENCE_ROWS, CHUNK_ROWS = 19_000 * DAY, 70_000, 20_000
KEYS = ("auc", "tpr", "precision")
SEPARATION = 2.5
FRAUD_RATES = (0.005, 0.03)
# How each case reweighs transactions by their latent score, and the share of fraud that it adds evenly.
CASES = {
    "no shift": (lambda latent: np.ones(len(latent)), 0),
    "riskier traffic": (lambda latent: np.exp(0.6 * latent), 0),
    "safer traffic": (lambda latent: np.exp(-0.4 * latent), 0),
    "more borderline scores": (lambda latent: 1 + 4 * np.exp(-np.square(latent - 1.8)), 0),
    "new fraud that scores as honest": (lambda latent: np.ones(len(latent)), 0.25),
}


def draw(random: np.random.Generator, rows: int, rate: float, reweigh, added: float):
    """Scores, which overstate the risk as most fraud models' do, and true chances of fraud."""
    pool = random.standard_normal(20 * rows) + SEPARATION * (random.random(20 * rows) < rate)
    weights = reweigh(pool)
    latent = random.choice(pool, rows, p=weights / weights.sum())
    chance = 1 / (1 + (1 - rate) / rate * np.exp(SEPARATION**2 / 2 - SEPARATION * latent))
    return 1 / (1 + np.exp(1.6 * (2.5 - latent))), chance + (1 - chance) * added * rate


def truth(score: np.ndarray, chance: np.ndarray) -> list[float]:
    fraud = chance[np.argsort(score)]
    beaten = np.cumsum(1 - fraud) - (1 - fraud) / 2
    flagged = chance[score >= 0.5]
    return [fraud @ beaten / fraud.sum() / (1 - fraud).sum(), flagged.sum() / fraud.sum(), flagged.mean()]


def ours(score: np.ndarray, fraud: np.ndarray, chunks: list[np.ndarray]) -> list[list[float]]:
    """The labelled rows fill five mature weeks, and each chunk one hour."""
    ends = [START + 65 * DAY + (number + 1) * HOUR for number in range(len(chunks))]
    times = [np.linspace(START + 1, START + 35 * DAY, len(score))]
    times += [np.linspace(end - HOUR + 1, end, CHUNK_ROWS) for end in ends]
    time = pa.array(np.concatenate(times).astype(np.int64), pa.timestamp("us", "UTC"))
    labelled = pa.concat_arrays([pa.array(fraud), pa.nulls(len(time) - len(fraud), pa.bool_())])
    columns = {"transaction_id": np.arange(len(time)), "timestamp": time, "is_fraud": labelled}
    table = pa.table(columns | {"score": np.concatenate([score, *chunks])})
    rows = Decoder(CONFIG, None, label_column="is_fraud").columns(table).events
    with TemporaryDirectory() as folder, closing(Ledger(Path(folder), CONFIG)) as ledger:
        with ledger.transaction():
            ledger.store(Batch(rows, now=ends[-1]), None)
        windows = Windows(ledger)
        return [
            [windows.figure(end, key, CONFIG.windows[0], "label_free", "default").value for key in KEYS]
            for end in ends
        ]


def compare(rate: float, seeds: range) -> None:
    truths, our_estimates = [], []
    with TemporaryDirectory() as folder:
        for seed in seeds:
            random = np.random.default_rng(seed)
            score, chance = draw(random, REFERENCE_ROWS, rate, *CASES["no shift"])
            fraud = random.random(len(score)) < chance
            chunks = [draw(random, CHUNK_ROWS, rate, *case) for case in CASES.values()]
            truths.append([truth(*chunk) for chunk in chunks])
            later = [scores for scores, _ in chunks]
            our_estimates.append(ours(score, fraud, later))
            for name, scores, more in (
                ("reference", score, {"is_fraud": fraud * 1}),
                ("analysis", np.concatenate(later), {}),
            ):
                table = pa.table({"score": scores, "flagged": (scores >= 0.5) * 1} | more)
                pq.write_table(table, Path(folder, f"{seed}.{name}.parquet"))
        peer = json.loads(run(PEERS_PYTHON, PEERS / "label_free_nannyml.py", folder, CHUNK_ROWS).output)
    theirs = [np.transpose([peer[str(seed)][key] for key in KEYS]) for seed in seeds]
    our_errors, their_errors = (np.abs(np.subtract(each, truths)) for each in (our_estimates, theirs))
    lead = their_errors - our_errors
    clear = np.abs(lead.mean(axis=0)) > 2 * lead.std(axis=0, ddof=1) / np.sqrt(len(seeds))
    print(
        f"\nMean absolute error, ours / CBPE, after {rate * REFERENCE_ROWS:,.0f} frauds; * is beyond chance\n"
    )
    print(f"| Case | {' | '.join(KEYS)} |\n|{' --- |' * (len(KEYS) + 1)}")
    for case, *row in zip(CASES, our_errors.mean(axis=0), their_errors.mean(axis=0), clear, strict=True):
        cells = (f"{our:.4f} / {their:.4f}{' *' * int(mark)}" for our, their, mark in zip(*row, strict=True))
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for rate in FRAUD_RATES:
        compare(rate, range(options.seed, options.seed + options.streams))


if __name__ == "__main__":
    main()

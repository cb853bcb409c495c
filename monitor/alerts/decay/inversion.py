"""ModelInverted: it needs no baseline and no delay curve, since early labels only flatter a model."""

import numpy as np

from monitor.alerts.daily import Incident, Memory
from monitor.alerts.decay.cohorts import MISRANKED, WEIGHT, WEIGHT2, Days
from monitor.arrays import Flags, Floats
from monitor.metrics.curve import FRAUD, ratio
from monitor.metrics.normal import Z95
from monitor.times import DAY
from monitor.windows.estimates.delay import LEAST_FRAUDS
from monitor.wording import duration, quantity

NAME = "ModelInverted"
_CLUMP = 4  # frauds on one card score alike
_LIMIT = 4.5  # standard errors
_MATTERS = 0.03  # of AUC


def judge_inversion(model: str, days: Days, usable: Flags, spans: Floats, memory: Memory) -> None:
    usable = usable & (days.starts >= memory.since.get(NAME, days.starts[0]))
    frauds, squares, misranked = (
        days.sums[[WEIGHT, WEIGHT2, MISRANKED], FRAUD, 0].sum(axis=1) * usable
    ) @ spans
    rows = ratio(frauds**2, squares)
    if rows[-1] < LEAST_FRAUDS:
        memory.waiting[NAME] = f"fewer than {LEAST_FRAUDS} recent frauds are known"
    # Ranked among all transactions, frauds included, which draws the AUC towards 0.5 by their share.
    legit = 1 - ratio(frauds, (days.traffic[0] * usable) @ spans).clip(0, 0.9)
    above_half = (0.5 - ratio(misranked, frauds)) / legit
    error = np.sqrt(_CLUMP / 12 / rows.clip(1) / legit)
    z = above_half / error * (rows >= LEAST_FRAUDS) * (np.abs(above_half) >= _MATTERS)
    starts = days.starts[np.argmax(spans, axis=0)]

    if incident := memory.open.get(NAME):
        if (right := (z >= _LIMIT) & (starts > incident.onset)).any():
            memory.close(NAME, int(starts[np.argmax(right)]))
    elif z[worst := int(np.argmin(z))] <= -_LIMIT:
        auc, low, high = np.clip(0.5 + above_half[worst] + Z95 * error[worst] * np.array([0, -1, 1]), 0, 1)
        summary = (
            f"Model {model} ranks fraud below honest payments: its AUC is {auc:.2f} ({low:.2f} to "
            f"{high:.2f}) on the {quantity(round(frauds[worst]))} frauds known from the last "
            f"{duration(days.starts[-1] + DAY - starts[worst])}, where guessing gives 0.50. Check whether "
            "the score is the chance of the wrong class, or fraud and legit are swapped in the labels."
        )
        memory.open[NAME] = Incident(summary, int(starts[worst]))

"""The nowcast: known frauds, scaled up for those that are not yet reported."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.metrics.curve import ratio
from monitor.metrics.figures import Reason
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import unknown_cells, with_stand_ins
from monitor.windows.estimates.estimated import MONEY, SQUARED, Estimated, blind_to, joined, scaled
from monitor.windows.estimates.reporting import Reported
from monitor.wording import percent

LEAST_REPORTED = 0.05
_LEAST_AMOUNT_LEFT = 0.1


def nowcast(tally: Tally, reported: Mapping[bool, Reported | Reason]) -> Estimated:
    """`reported` is for the flagged and for the unflagged transactions, where the tally has any."""
    tally = with_stand_ins(tally)
    growth, spread = np.ones(len(tally.rows)), np.ones(len(tally.rows))
    money = np.ones(len(tally.rows))
    units, caught_variance = {True: 1.0, False: 1.0}, 0.0
    withheld: dict[str, Reason] = {}
    for flagged, known in reported.items():
        side = tally.flagged == flagged
        if not (tally.weight[side & ~unknown_cells(tally)] > 0).any():
            continue  # no label can come, so there is nothing to scale
        if isinstance(known, Reason) or known.share < LEAST_REPORTED:
            withheld |= blind_to(flagged, known if isinstance(known, Reason) else _too_early(flagged, known))
            continue
        frauds = side & tally.fraud
        for blocked in (False, True):
            group = side & (tally.blocked == blocked)
            _move(tally, group & tally.fraud, group & ~tally.fraud, 1 / known.share, growth, money)
        weight, weight2 = float(tally.weight[frauds].sum()), float(tally.weight2[frauds].sum())
        # The doubt about the curve is common to all frauds, and so grows with their number.
        doubt = known.variance / known.share**2 * (weight * weight / weight2 if weight2 else 1)
        spread[frauds] = (1 + doubt) * growth[frauds]
        unit = float(tally.weight2[side].sum() / tally.weight[side].sum())
        units[flagged] = unit * (1 + doubt) / known.share
        if flagged:
            caught_variance = (weight2 + unit * unit / 2) * max(1 - known.share + doubt, 0) / known.share**2

    estimate = scaled(scaled(scaled(tally, growth), spread, SQUARED), money, MONEY)
    if (reversed_later := tally.fraud & (growth < 1)).any():
        undone = scaled(tally.where(reversed_later), 1 - growth[reversed_later])
        estimate = joined(estimate, replace(undone, fraud=~undone.fraud, legit=undone.fraud))
    estimate = replace(estimate, fraud_units=(units[True], units[False]))
    return Estimated(estimate, withheld, caught_variance, units[False])


def _move(tally: Tally, frauds: Flags, others: Flags, factor: float, growth: Floats, money: Floats) -> None:
    """Sets the `growth` of the frauds, and takes what they gain from the others that score most like them."""
    known, room = tally.weight[frauds].sum(), tally.weight[others].sum()
    if known <= 0:
        return
    growth[frauds] = factor = min(factor, 1 + room / known)
    if factor <= 1:
        return
    cells = np.flatnonzero(frauds | others)
    cells = cells[np.lexsort((others[cells], -tally.score[cells]))]
    weight = tally.weight[cells]
    owed, held = np.cumsum(weight * frauds[cells]) * (factor - 1), np.cumsum(weight * others[cells])
    # From the top score down, each cell pays what is owed so far, as far as it can.
    paid = held + np.minimum(np.minimum.accumulate(owed - held), 0)
    left = np.clip(1 - ratio(np.diff(paid, prepend=0), weight), 0, 1)
    left *= max(1 - (owed[-1] - paid[-1]) / max(room - paid[-1], 1e-9), 0)
    growth[cells[others[cells]]] = left[others[cells]]

    if (kept := (tally.amount * growth)[others].sum()) > 0:
        due = tally.amount[others].sum() - (factor - 1) * tally.amount[frauds].sum()
        money[others] = max(due / kept, _LEAST_AMOUNT_LEFT)


def _too_early(flagged: bool, known: Reported) -> Reason:
    share = percent(known.share) if known.share >= 0.001 else "under 0.1%"
    return Reason(
        "too_early",
        f"{share} of the {'caught' if flagged else 'missed'} frauds in a window this young have been "
        "reported, too few to scale up; see a longer window, or label_free",
    )

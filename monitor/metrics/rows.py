"""An exact tally from arrays with one entry a transaction."""

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Flags, Floats
from monitor.metrics.tally import Tally

_MOST_LEVELS = 200_000
_GRID = 100_000


def tally_of_rows(
    score: Floats,
    fraud: Flags,
    flagged: Flags,
    *,
    legit: Flags | None = None,
    amount: Floats | None = None,
    blocked: Flags | None = None,
    propensity: Floats | None = None,
    currencies: frozenset[str] = frozenset(),
    thresholds: tuple[float, ...] = (),
) -> Tally:
    """Cells by distinct score. By default every row that is not `fraud` is `legit`. NaN means missing.

    Where there are very many scores, close neighbours with no fraud among them share a level, which moves
    no figure at a fraud's score or at one of `thresholds`.
    """
    order = np.argsort(score)
    score = score[order].astype(np.float64, copy=False)
    flags = (fraud, flagged, ~fraud if legit is None else legit & ~fraud, blocked)
    kind = np.zeros(len(score), np.uint8)
    for bit, flag in enumerate(flags):
        if flag is not None:
            kind |= flag.view(np.uint8) << bit
    kind = kind[order]

    starts, tied = _levels(score, np.flatnonzero(kind & 1), thresholds)
    # Rows of one level and kind form a cell.
    kinds = np.flatnonzero(np.bincount(kind)).astype(np.uint8)
    slot = np.zeros(16, np.uint8)
    slot[kinds] = np.arange(len(kinds))
    place = np.repeat(np.arange(len(starts)) * len(kinds), np.diff(starts, append=len(score)))
    place += slot[kind]
    rows = np.bincount(place)
    cells = np.flatnonzero(rows)
    level, cell_kind = cells // max(len(kinds), 1), kinds[cells % max(len(kinds), 1)]

    def total(values: Floats) -> Floats:
        return np.bincount(place, values)[cells].astype(np.float64, copy=False)

    count = weight = weight2 = rows[cells].astype(np.float64)
    priced = money = money_w2 = money2_w2 = np.zeros(len(cells))
    each = None
    if propensity is not None:
        each = row_weights(kind & 8 > 0, propensity[order])
        weight, weight2 = total(each), total(each * each)
    if amount is not None:
        given, priced = amount[order].astype(np.float64, copy=False), weight
        if (missing := np.isnan(given)).any():
            given[missing] = 0
            priced = total((~missing).astype(np.float64) if each is None else each * ~missing)
        if each is not None:
            given *= each
        money = total(given)
        money_w2, money2_w2 = money if each is None else total(given * each), total(given * given)
    return Tally(
        score=score[starts][level],
        fraud=cell_kind & 1 > 0,
        flagged=cell_kind & 2 > 0,
        legit=cell_kind & 4 > 0,
        blocked=cell_kind & 8 > 0,
        rows=count,
        weight=weight,
        weight2=weight2,
        priced=priced,
        amount=money,
        amount_w2=money_w2,
        amount2_w2=money2_w2,
        score_sum=total(score),
        # All that is read from the hashes is whether a level's scores tie.
        hash=np.zeros(len(cells)),
        hash2=count * ~tied[level],
        currencies=currencies,
    )


def row_weights(blocked: Flags, propensity: Floats) -> Floats:
    """1, or with a propensity its inverse if the row was allowed and 0 if it was blocked."""
    return np.divide(~blocked, propensity, out=np.ones(len(blocked)), where=propensity > 0)


def _levels(
    ascending: Floats, frauds: NDArray[np.intp], thresholds: tuple[float, ...]
) -> tuple[NDArray[np.intp], Flags]:
    """The row at which each level starts, and whether all of its scores are one."""
    new = np.ones(len(ascending), np.bool_)
    np.not_equal(ascending[1:], ascending[:-1], out=new[1:])
    if np.count_nonzero(new) <= _MOST_LEVELS:
        starts = np.flatnonzero(new)
    else:
        # The grid keeps cells so narrow that the Brier score, which is read from their means, holds to 1e-10.
        least, most = ascending[0], ascending[-1]
        grid = np.arange(_GRID) / _GRID if least >= 0 and most <= 1 else np.linspace(least, most, _GRID)
        edges = [ascending[:: len(ascending) // 1000], ascending[frauds], grid, np.array(thresholds)]
        new[:] = False
        for rows in (
            np.searchsorted(ascending, np.concatenate(edges)),
            np.searchsorted(ascending, ascending[frauds], "right"),
        ):
            new[rows[rows < len(new)]] = True
        starts = np.flatnonzero(new)
    return starts, ascending[starts] == ascending[np.append(starts, len(ascending))[1:] - 1]

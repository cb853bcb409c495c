"""What a FlagRateShift page says."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from monitor.alerts.detector import Finding
from monitor.alerts.flag_counts import cells_at, of_model, reach
from monitor.ledger.cells import Grouping, Span, as_tally
from monitor.ledger.reader import Reader
from monitor.metrics.catalogue import score_text
from monitor.metrics.intervals import Count, limits, share
from monitor.times import DAWN, DAY, HOUR
from monitor.wording import duration, percent, quantity

_MOST_OF_IT = 0.8  # of the change, in one value that has at most _SMALL_PART of the usual flags
_SMALL_PART = 0.5


class _Part(NamedTuple):
    excess: float  # its share of the change, beyond its share of the usual flags
    of_change: float
    of_usual: float
    segment: str
    value: str


def shift_finding(
    ledger: Reader,
    model: str,
    replaced: str | None,
    cut: float | None,
    span: Span,
    clustering: float,
    rows: float,
    flags: float,
    expected: float,
) -> Finding:
    low, high = limits(share(Count.of(flags / clustering), Count.of((rows - flags) / clustering)))
    what = "were flagged" if cut is None else f"scored {score_text(cut)} or more"
    sentences = [
        f"In the last {duration(span.end - span.start)}, {percent(flags / rows)} of {quantity(rows)} "
        f"transactions {what} ({percent(low)} to {percent(high)}); a flag rate of {percent(expected / rows)} "
        "is usual at this time of the week.",
        _stake(ledger, model, cut, span, flags - expected),
    ]
    parts = [
        part
        for name in ledger.config.segments
        for part in _parts(ledger, model, replaced, cut, span, name, flags, expected)
    ]
    segment = {}
    if parts:
        worst = max(parts)
        if worst.of_change >= _MOST_OF_IT and worst.of_usual <= _SMALL_PART:
            segment = {worst.segment: worst.value}
            sentences.append(f"Most of the change is in {worst.segment}={worst.value}.")
        else:
            sentences.append("No one segment accounts for it.")
    return Finding(span.end, "FlagRateShift", True, " ".join(sentences), model, segment=segment)


def _flagged(
    ledger: Reader, model: str, cut: float | None, span: Span, segment: str | None = None
) -> pa.Table:
    values = segment and tuple(
        value for value, _ in ledger.largest(span, segment, ledger.config.limits.segment_values)
    )
    cells = of_model(ledger.tally(span, Grouping(cells_at([cut]), (model,), segment, values or None)), model)
    return cells.filter(reach(cells, cut))


def _stake(ledger: Reader, model: str, cut: float | None, span: Span, excess: float) -> str:
    unit, name = (HOUR, "an hour") if span.end - span.start < DAY else (DAY, "a day")
    pace = abs(excess) * unit / (span.end - span.start)
    text = f"That is about {quantity(round(pace))} {'more' if excess > 0 else 'fewer'} flags {name}"
    # Where flags have gone missing, those of the day before show what they were worth.
    flagged = as_tally(
        _flagged(ledger, model, cut, span if excess > 0 else Span(span.start - DAY, span.end, DAWN))
    )
    if flagged.priced.sum() and not flagged.unlike_currencies:
        text += f", on payments worth {quantity(pace * flagged.amount.sum() / flagged.priced.sum())}"
    return text + "."


def _parts(
    ledger: Reader,
    model: str,
    replaced: str | None,
    cut: float | None,
    span: Span,
    segment: str,
    flags: float,
    expected: float,
) -> list[_Part]:
    """Each value's part in the change, if the usual flags are shared out as they were the day before."""
    day_before = Span(span.start - DAY, span.start, DAWN)
    before = _by_value(_flagged(ledger, model, cut, day_before, segment))
    if not before and replaced:
        before = _by_value(_flagged(ledger, replaced, None, day_before, segment))
    now = _by_value(_flagged(ledger, model, cut, span, segment))
    parts = []
    for value in now | before if before else ():
        of_usual = before.get(value, 0) / sum(before.values())
        of_change = (now.get(value, 0) - of_usual * expected) / (flags - expected)
        parts.append(_Part(of_change - of_usual, of_change, of_usual, segment, value))
    return parts


def _by_value(cells: pa.Table) -> dict[str, float]:
    values, which = np.unique(cells["value"].to_numpy(), return_inverse=True)
    return dict(zip(values.tolist(), np.bincount(which, cells["rows"].to_numpy()).tolist(), strict=True))

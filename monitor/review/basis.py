"""Which model a review is about, and which of its transactions it rests on."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.errors import UserError
from monitor.events.schema import Label
from monitor.ledger.cells import Grouping, Span, of_model
from monitor.ledger.reader import Reader
from monitor.review.ladder import Deployed
from monitor.times import DAY, HOUR, WEEK, rounded_up
from monitor.windows.feeds.coverage import Coverage, gap_reason
from monitor.windows.models.lineage import Lineage
from monitor.windows.weeks import summarised
from monitor.wording import date, duration, moment

ENOUGH_FRAUDS = 2500  # set by the regret that benchmarks/review.py measures


@dataclass(frozen=True)
class Basis:
    span: Span  # starts at a midnight
    first: int  # the stretch of it that has traffic
    last: int
    length: int  # of that stretch, less any days with no traffic
    days_a_week: int = 7  # fewer where some weekdays never have traffic

    @property
    def weekly(self) -> float:
        """Turns its totals into weekly figures."""
        return self.days_a_week * DAY / self.length


def choose_model(hours: pa.Table, lineage: Lineage, asked: str | None) -> str:
    """Unless one is asked for, the live model that had the most traffic on the last day. `hours` has rows."""
    if asked is not None:
        if not len(of_model(hours, asked)):
            names = ", ".join(sorted(pc.unique(hours["model"]).to_pylist())[:20])
            raise UserError(f"There is no model named {asked}. Choose one of: {names}.")
        return asked
    rows = _last_day(hours, "model")
    return min(rows, key=lambda model: (lineage.role(model) != "live", -rows[model], model))


def deployed_now(hours: pa.Table, lineage: Lineage, model: str) -> Deployed:
    known, shadow = lineage.models.get(model), lineage.role(model) == "shadow"
    if known and known.threshold is not None:
        return Deployed(known.threshold, shadow=shadow)
    rows = _last_day(of_model(hours, model), "threshold")
    return Deployed(float(rows.most_common(1)[0][0]), len(rows) == 1, shadow)


def _last_day(hours: pa.Table, column: str) -> Counter[str]:
    recent = hours.filter(pc.greater(hours["period"], pc.max(hours["period"]).as_py() - DAY))
    rows: Counter[str] = Counter()
    for name, count in zip(recent[column].to_pylist(), recent["rows"].to_pylist(), strict=True):
        rows[name] += count
    return rows


def choose_basis(reader: Reader, hours: pa.Table, model: str, coverage: Coverage) -> Basis | str:
    """The newest mature weeks that hold enough frauds and all their labels; or else why there are none."""
    now, maturity = coverage.as_of, reader.config.labels.maturity
    begun = of_model(hours, model)["first"].to_numpy()
    if (kept := begun > reader.notes.expired_through).any():
        begun = begun[kept]
    first, through = int(begun.min()), now - maturity
    if first > through:
        return (
            f"No transaction of model {model} is mature yet. Labels take {duration(maturity)} to arrive, so "
            f"the first will be on {moment(first + maturity)}, and the first whole week on "
            f"{date(first + maturity + WEEK)}."
        )
    if begun.max() > through >= first + WEEK + DAY:
        through = through // DAY * DAY  # whole days keep the advice steady from morning to night
    last = min(through, rounded_up(int(begun[begun <= through].max()), HOUR))
    start = max((first - 1) // DAY * DAY, reader.notes.expired_through)
    ends = np.arange(rounded_up(last, DAY), start, -DAY)  # of each day, newest first
    if not len(ends):
        return f"The last transactions of model {model}, from {date(last)}, are older than `retention`."

    clean = coverage.clean(np.maximum(ends - DAY, first - 1), np.minimum(ends, last), now)
    if not clean.any():
        gap = coverage.hiding(Span(max(start, first - 1), last, now)) or coverage.gaps[-1]
        return f"The mature weeks lack some of their labels: {gap_reason(gap).text}."
    newest = int(np.argmax(clean))
    ends = ends[newest : newest + int(np.argmin(np.append(clean[newest:], False)))]
    last = min(last, int(ends[0]))

    span = Span(int(ends[-1]) - DAY, last, now)
    days = of_model(summarised(reader, span, Grouping(None, (model,), period=DAY)), model)
    age = (ends[0] - days["period"].to_numpy()) // DAY
    rows = days["rows"].to_numpy()
    frauds = np.bincount(age // 7, rows * (days["label"].to_numpy() == Label.FRAUD))
    taken = min(7 * (int(np.searchsorted(np.cumsum(frauds), ENOUGH_FRAUDS)) + 1), len(ends))
    busy = np.unique(age[age < taken])
    if not len(busy):
        return f"Model {model} has no transactions in the mature weeks."
    start, last = int(ends[busy[-1]]) - DAY, min(last, int(ends[busy[0]]))
    first, idle = max(start, first // HOUR * HOUR), (busy[-1] - busy[0] + 1 - len(busy)) * DAY
    length = max(last - first - int(idle), _in_batches(begun[(begun > start) & (begun <= last)]), HOUR)
    weekdays = len(np.unique(busy % 7))
    rests = len(busy) >= 2 * weekdays and length <= len(busy) * DAY
    return Basis(Span(start, last, now), first, last, length, weekdays if rests else 7)


def _in_batches(times: NDArray[np.int64]) -> int:
    """Stamped with only a date, or scored once a night, each batch stands for the time between two."""
    hours = np.unique((times - 1) // HOUR)
    spacings = np.sort(np.diff(hours))
    return len(hours) * int(spacings[(len(spacings) - 1) // 2]) * HOUR if len(spacings) > 1 else 0

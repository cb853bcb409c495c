"""What a FlagRateShift page says."""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from monitor.alerts.detector import Finding
from monitor.alerts.flag_rate.counts import cells_at, reach
from monitor.ledger.cells import Grouping, Span, as_tally, of_model, split
from monitor.ledger.reader import Reader
from monitor.metrics.catalogue import score_text
from monitor.metrics.intervals import Count, limits, share
from monitor.times import DAY, HOUR, WEEK
from monitor.wording import duration, percent, quantity

# A segment is to blame if it has this much of the change, and no more than this of the usual flags.
_MOST_OF_CHANGE, _PART_OF_USUAL = 0.75, 0.5


class _Part(NamedTuple):
    of_change: float
    of_usual: float
    segment: str
    value: str


@dataclass(frozen=True)
class Shift:
    ledger: Reader
    model: str
    replaced: str | None
    cut: float | None
    span: Span
    clustering: float
    rows: float
    flags: float
    expected: float

    def finding(self) -> Finding:
        sentences, blamed = [self._rates(), self._stake()], {}
        if self.replaced:
            sentences.append(f"The usual rate is that of {self.replaced}, whose traffic it has taken over.")
        if parts := [part for segment in self.ledger.config.segments for part in self._parts(segment)]:
            worst = max(parts, key=lambda part: (part.of_change - part.of_usual, part))
            if worst.of_change >= _MOST_OF_CHANGE and worst.of_usual <= _PART_OF_USUAL:
                blamed = {worst.segment: worst.value}
                sentences.append(f"Most of the change is in {worst.segment}={worst.value}.")
            else:
                sentences.append("No one segment accounts for it.")
        return Finding(self.span.end, "FlagRateShift", True, " ".join(sentences), self.model, segment=blamed)

    def _rates(self) -> str:
        flagged, passed = (Count.of(rows / self.clustering) for rows in (self.flags, self.rows - self.flags))
        low, high = limits(share(flagged, passed))
        what = "were flagged" if self.cut is None else f"scored {score_text(self.cut)} or more"
        return (
            f"In the last {duration(self.span.end - self.span.start)}, {percent(self.flags / self.rows)} "
            f"({percent(low)} to {percent(high)}) of {quantity(self.rows)} transactions {what}; a flag rate "
            f"of {percent(self.expected / self.rows)} is usual at this time of the week."
        )

    def _stake(self) -> str:
        length, more = self.span.end - self.span.start, self.flags > self.expected
        unit, name = (HOUR, "an hour") if length < DAY else (DAY, "a day")
        pace = abs(self.flags - self.expected) * unit / length
        text = f"That is about {quantity(round(pace))} {'more' if more else 'fewer'} flags {name}"
        # Where flags have gone missing, the usual ones show what they were worth.
        flagged = as_tally(self._present_flags(None) if more else self._usual_flags(None))
        if flagged.priced.sum() and not flagged.unlike_currencies:
            text += f", on payments worth {quantity(pace * flagged.amount.sum() / flagged.priced.sum())}"
        return text + "."

    def _parts(self, segment: str) -> list[_Part]:
        usual, present = _by_value(self._usual_flags(segment)), _by_value(self._present_flags(segment))
        total, parts = sum(usual.values()), []
        for value in usual | present if total else ():
            of_usual = usual.get(value, 0) / total
            of_change = (present.get(value, 0) - of_usual * self.expected) / (self.flags - self.expected)
            parts.append(_Part(of_change, of_usual, segment, value))
        return parts

    def _present_flags(self, segment: str | None) -> pa.Table:
        grouping = Grouping(cells_at([self.cut]), (self.model,), segment, self._values(segment))
        cells = of_model(self.ledger.tally(self.span, grouping), self.model)
        return cells.filter(reach(cells, self.cut))

    def _usual_flags(self, segment: str | None) -> pa.Table:
        """Those of the four weeks before."""
        weeks = Span(self.span.start - 4 * WEEK, self.span.start, self.span.start)
        model = self.replaced if self.replaced and not self._ran_in(weeks) else self.model
        cells = of_model(
            self.ledger.history(weeks, Grouping(None, (model,), segment, self._values(segment))), model
        )
        return cells.filter(cells["flagged"])

    def _ran_in(self, span: Span) -> bool:
        return bool(of_model(self.ledger.deployments(span.start, span.end - DAY), self.model))

    def _values(self, segment: str | None) -> tuple[str, ...] | None:
        most = self.ledger.config.limits.segment_values
        return tuple(value for value, _ in self.ledger.largest(self.span, segment, most)) if segment else None


def _by_value(cells: pa.Table) -> dict[str, float]:
    return {value: own["rows"].to_numpy().sum() for (value,), own in split(cells, ["value"]).items()}

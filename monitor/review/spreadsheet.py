"""The candidate thresholds as CSV: for all traffic, and then for each segment value."""

import csv
import io
import re
from dataclasses import astuple, fields

from monitor.review.ladder import Effect
from monitor.review.review import Review

_HEADER = (
    *("model", "segment", "value", "threshold", "note", "tpr", "fpr"),
    *(f"weekly_change_in_{field.name}" for field in fields(Effect)),
)


def candidates_csv(review: Review) -> bytes:
    """With a byte order mark, without which Excel does not take it for UTF-8."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(_HEADER)
    if found := review.findings:
        model = _text(review.model)
        for candidate in found.candidates:
            note = review.note_on(candidate)
            rates = (None if rate is None else round(rate, 6) for rate in (candidate.tpr, candidate.fpr))
            writer.writerow(
                [model, "all", "", candidate.threshold, note, *rates, *_numbers(candidate.change)]
            )
        for segment in sorted(found.segments, key=lambda segment: (segment.name, segment.value)):
            where = (model, _text(segment.name), _text(segment.value))
            for candidate, effect in zip(found.candidates, segment.effects, strict=True):
                writer.writerow(
                    [*where, candidate.threshold, review.note_on(candidate), "", "", *_numbers(effect)]
                )
    return out.getvalue().encode("utf-8-sig")


def _numbers(effect: Effect) -> list[float | None]:
    return [None if number is None else round(number, 2) + 0.0 for number in astuple(effect)]


def _text(users: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, and in some countries starts a cell at `;`.

    >>> _text("=1+1"), _text("a;@b"), _text("web")
    ("'=1+1", "a;'@b", 'web')
    """
    return re.sub(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@])""", r"\1'", users)

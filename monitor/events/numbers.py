"""Numbers, typed or as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats
from monitor.events.arrow import as_text, blank, cast_all, filled, matches, only

PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_SIGN = r"(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3})"  # of a currency
_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_GAP = rf"(?:{_SPACE}|['\x{{2019}}])"


def _notation(mark: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}((?:{group}\d\d)*{group}\d{{3}}|({group}\d{{3}})+|({_GAP}\d{{3}})+)"
    return rf"^[+-]?((\d+|{grouped})({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?$"


_NOTATIONS = {".": _notation(r"\.", ","), ",": _notation(",", r"\.")}


def numbers(column: pa.Array, mark: str | None = None, *, percent: bool = False) -> Floats:
    """NaN where there is no value, and infinity where the value is not a number.

    The decimal `mark` settles `1,234` and `1.234`. Without it the first is not a number.

    >>> numbers(pa.array(["0.5", "1.234,5", "$1,234.50", "N/A", "1,234", "true"])).tolist()
    [0.5, 1234.5, 1234.5, nan, inf, inf]
    """
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return filled(column.cast(pa.float64(), safe=False), np.nan)
    text = as_text(column)
    if mark == "," and not pa.types.is_decimal(column.type):
        return _written(text, mark, percent)
    if (clean := cast_all(text, pa.float64())) is not None:
        return filled(clean, np.nan)
    plain = matches(text, PLAIN)
    values = filled(only(text, plain).cast(pa.float64()), np.nan).copy()
    values[~plain] = _written(text.filter(~plain), mark, percent)
    return values


def marks_shown(column: pa.Array) -> tuple[int, int, int]:
    """How many values can only have a decimal point, can only have a decimal comma, and need to be told."""
    text = _bare(as_text(column), percent=True)
    point, comma = (matches(text, _NOTATIONS[mark]) for mark in ".,")
    doubtful = point & comma & matches(text, ",")
    return int((point & ~comma).sum()), int((comma & ~point).sum()), int(doubtful.sum())


def _bare(text: pa.Array, percent: bool) -> pa.Array:
    """Without currency signs, and with an accountant's negative as a plain one."""
    if not matches(text, r"[^\d.,eE]").any():
        return text
    for pattern, replacement in (
        (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
        (r"^[\x{2212}\x{2013}]", "-"),
        (rf"^([+-]?){_SIGN}{_SPACE}?", r"\1"),
        (rf"{_SPACE}?(?:{_SIGN}{'|%' if percent else ''})$", ""),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement, max_replacements=1)
    return text


def _written(original: pa.Array, mark: str | None, percent: bool) -> Floats:
    text = _bare(original, percent)
    point, comma = (matches(text, _NOTATIONS[each]) for each in ".,")
    if mark is None:
        doubtful = point & comma & matches(text, ",")
        point, comma = point & ~doubtful, comma & ~point
    elif mark == ",":
        point &= ~comma
    else:
        comma &= ~point
    values = np.where(blank(original), np.nan, np.inf)
    for rows, group in ((point, ","), (comma, ".")):
        digits = pc.replace_substring(pc.replace_substring(text.filter(rows), group, ""), ",", ".")
        values[rows] = filled(pc.replace_substring_regex(digits, _GAP, "").cast(pa.float64()), np.nan)
    hundredths = filled(pc.ends_with(original, "%"), False)
    # Rounded, so that 42.1% is the very number that a threshold of 0.421 is.
    values[hundredths] = np.round(values[hundredths].clip(-1e290, 1e290) / 100, 15)
    values[hundredths & ~(point | comma)] = np.inf
    return values

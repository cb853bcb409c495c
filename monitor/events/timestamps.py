"""Timestamps, typed or as people write them, to microseconds."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Flags, Integers
from monitor.config.events import EPOCH_UNITS
from monitor.events.arrow import (
    as_text,
    blank,
    cast_all,
    contents,
    filled,
    literal,
    matches,
    only,
    present,
    select,
    whole,
)
from monitor.events.numbers import PLAIN, numbers
from monitor.events.reasons import Faults
from monitor.times import DAWN, DAY, HOUR, MINUTE, SECOND, wall_clock

AHEAD = 5 * MINUTE  # how far a producer's clock may run ahead of ours
_FAR = 250_000_000_000 * SECOND  # near the year 9900: later times are cut to this, so nothing overflows
_SPREADSHEET_1970 = 25_569
_MICROS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}

_ISO_CLOCK = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,9})?"
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>[^:]{5,30}?)"
    r"(?:(?:T|,? +(?:at )?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r"[ \x{a0}\x{202f}]?(?:(?P<half>[ap])\.?m\.?)? ?(?P<utc>Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)?(?: UTC|\[[\w/+-]+\])?)?$"
)
_COMPACT = r"^(\d{4})(\d\d)(\d\d)[T ]?(\d\d)(\d\d)(\d\d)"
_EITHER_WAY = r"^(?P<first>\d\d?)(?:[/-]|\.)(?P<second>\d\d?)[/.-](?:\d{4}|\d\d)\b"
_YEAR_LAST = ("%d %b %y", "%d %B %y", "%b %d %y", "%B %d %y")


@dataclass(frozen=True)
class TimeRules:
    zone: str = "UTC"
    format: str | None = None  # a strptime pattern or an epoch unit
    day_first: bool | None = None  # in 01/02/2026; None if nobody has said
    date_is_day_end: bool = False


class _Stamps:
    """Times as written, before the zone is applied. DAWN stands where none has been read."""

    def __init__(self, rows: int) -> None:
        self.micros = np.full(rows, DAWN)
        self.local = np.zeros(rows, bool)
        self.date_only = np.zeros(rows, bool)

    def put(
        self, rows: Integers | slice, micros: Integers, local: Flags | bool, date_only: Flags | bool = False
    ) -> None:
        self.micros[rows], self.local[rows], self.date_only[rows] = micros, local, date_only


def timestamps(column: pa.Array, rules: TimeRules, faults: Faults) -> Integers:
    """DAWN where the time cannot be read. A time in the future is given, and is a fault too."""
    stamps = _read(column, rules)
    times = _in_utc(stamps.micros, stamps.local, rules.zone)
    unread = times < 0
    if unread.any():
        text = as_text(column)
        faults.add("missing_timestamp", unread & blank(text))
        if rules.day_first is None:
            faults.add("ambiguous_date", unread & matches(text, _EITHER_WAY))
        faults.add("bad_timestamp", unread)
        times[unread] = DAWN
    now = wall_clock()
    faults.add("future_timestamp", times > now + AHEAD)
    if rules.date_is_day_end and (dates := stamps.date_only & ~unread).any():
        day_end = _in_utc(stamps.micros[dates] + DAY, stamps.local[dates], rules.zone) - 1
        # Today has not ended, and what is already here was known by now.
        times[dates] = np.maximum(times[dates], np.minimum(day_end, now))
    return times


def orders_shown(column: pa.Array) -> tuple[int, int, int]:
    """How many dates can only be day first, can only be month first, and could be either."""
    text = as_text(column)
    text = text.filter(matches(text, _EITHER_WAY))
    parts = pc.extract_regex(text, _EITHER_WAY)
    first, second = (filled(parts.field(name).cast(pa.int8()), 0) for name in ("first", "second"))
    day_first = ((first > 12) | matches(text, r"^\d+\.")) & (second <= 12)
    month_first = (second > 12) & (first <= 12)
    return int(day_first.sum()), int(month_first.sum()), int((~day_first & ~month_first).sum())


def like_spreadsheet_days(column: pa.Array) -> bool:
    """Whether all are numbers that, as days, fall from 2000 to 2100; as seconds, on 1 January 1970."""
    if not matches(as_text(column[:100]), r"^\d{5}([.,]\d+)?$").any():
        return False
    values = numbers(column, ".")
    values = values[np.isfinite(values)]
    return bool(((values >= 36_526) & (values < 73_051)).all())


def _in_utc(micros: Integers, local: Flags, zone: str) -> Integers:
    times = micros.copy()
    if zone != "UTC" and (rows := local & (micros > -DAY)).any():
        clock = pa.array(micros[rows], pa.timestamp("us"))
        # The earlier reading of a repeated hour is the one that is never in the future.
        instants = pc.assume_timezone(clock, zone, ambiguous="earliest", nonexistent="latest")
        times[rows] = _micros(instants)
    return times


def _micros(column: pa.Array | pa.ChunkedArray) -> Integers:
    return filled(column.cast(pa.int64()), DAWN)


def _scaled(counts: Integers, unit: str) -> Integers:
    if unit == "ns":
        return counts // 1000
    factor = int(_MICROS[unit])
    bounded: Integers = counts.clip(-2 * DAY // factor, _FAR // factor)
    return bounded * factor


def _read(column: pa.Array, rules: TimeRules) -> _Stamps:
    stamps, kind = _Stamps(len(column)), column.type
    if pa.types.is_timestamp(kind):
        stamps.put(slice(None), _scaled(_micros(column), kind.unit), kind.tz is None)
    elif pa.types.is_date(kind):
        stamps.put(slice(None), _scaled(_micros(column.cast(pa.date64())), "ms"), True, True)
    else:
        numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        patterned = rules.format not in (None, *EPOCH_UNITS)
        rest = column if numeric and not patterned else as_text(column)
        rows = np.arange(len(column))
        for reader in (_by_pattern, _clean_iso, _epoch, _mixed_iso, _spelled_out):
            if rest.null_count == len(rest):
                break
            reader(rest, rows, rules, stamps)
            unread = stamps.micros[rows] == DAWN
            if not unread.all():
                rest, rows = rest.filter(unread), rows[unread]
            if reader is _epoch:
                rest = as_text(rest)
    return stamps


def _by_pattern(text: pa.Array, rows: Integers, rules: TimeRules, stamps: _Stamps) -> None:
    if rules.format is not None and rules.format not in EPOCH_UNITS:
        parsed = select(f"try_strptime(text, {literal(rules.format)})", text=text)[0]
        micros = _micros(parsed)
        micros = np.where(np.abs(micros) < _FAR, micros, DAWN)  # DuckDB reads the word `infinity`
        stamps.put(rows, micros, "%z" not in rules.format, not re.search("%-?[HI]", rules.format))


def _clean_iso(text: pa.Array, rows: Integers, _: TimeRules, stamps: _Stamps) -> None:
    if text.type == pa.string():
        for zone in ("UTC", None):
            if (parsed := cast_all(text, pa.timestamp("us", zone))) is not None:
                stamps.put(rows, _micros(parsed), zone is None, np.diff(contents(text)[1]) == 10)
                return


def _epoch(column: pa.Array, rows: Integers, rules: TimeRules, stamps: _Stamps) -> None:
    """The size tells the unit: 1e11 seconds is in the year 5138, and 1e11 milliseconds in 1973."""
    if column.type == pa.string():
        if rules.format == "spreadsheet":
            column = pc.replace_substring(column, ",", ".")
        column = only(column, matches(column, PLAIN))
    values = filled(column.cast(pa.float64(), safe=False), np.nan)
    usable = (values >= 0) & (values < 1e30)
    if rules.format == "spreadsheet":
        days = np.where(usable, values, 0).clip(0, _FAR / DAY) - _SPREADSHEET_1970
        micros = np.rint(days * DAY / SECOND).astype(np.int64) * SECOND
        stamps.put(rows, np.where(usable, micros, DAWN), True, days == np.floor(days))
        return
    if rules.format in EPOCH_UNITS:
        factor = np.full(len(values), _MICROS[rules.format])
    else:
        factor = np.array(list(_MICROS.values()))[np.searchsorted([1e11, 1e14, 1e17], values, "right")]
        # 20260301 and 20260301101500 are dates: as epochs they would fall in 1970 and 2612.
        usable &= ~((values >= 19700101) & (values < 21e6) | (values >= 19700101e6) & (values < 21e12))
    micros = np.rint(np.minimum(np.where(usable, values, 0) * factor, _FAR)).astype(np.int64)
    if (nanos := usable & (factor < 1)).any():  # too many digits for a float
        digits = as_text(column.filter(nanos))
        exact = only(digits, matches(digits, r"^[1-8]?\d{1,18}$")).cast(pa.int64())
        micros[nanos] = np.where(present(exact), filled(exact, 0) // 1000, micros[nanos])
    stamps.put(rows, np.where(usable, micros, DAWN), False)


def _mixed_iso(text: pa.Array, rows: Integers, _: TimeRules, stamps: _Stamps) -> None:
    usual = matches(text, _ISO_CLOCK + r"(Z|[+-][01]\d(:?[0-5]\d)?)?$")
    if usual.any():
        text = text.filter(usual)
        parsed = select("try_cast(text AS TIMESTAMPTZ)", text=text)[0]
        stamps.put(rows[usual], _micros(parsed), matches(text, _ISO_CLOCK + "$"))


def _spelled_out(text: pa.Array, rows: Integers, rules: TimeRules, stamps: _Stamps) -> None:
    text = pc.replace_substring_regex(text, _COMPACT, r"\1-\2-\3T\4:\5:\6")
    parts = pc.extract_regex(text, _PARTS)
    rows, parts = rows[present(parts)], parts.drop_null()
    if not len(parts):
        return

    def given(name: str) -> Flags:
        return filled(pc.not_equal(parts.field(name), ""), False)

    def number(name: str) -> np.typing.NDArray[np.float64]:
        digits = pc.replace_substring(only(parts.field(name), given(name)), ",", ".")
        return filled(digits.cast(pa.float64()), 0)

    days = _days(parts.field("date"), rules.day_first)
    hour, minute, second, half = number("hour"), number("minute"), number("second"), given("half")
    valid = (days != DAWN) & (hour <= np.where(half, 12, 23)) & (minute < 60) & (second < 61)
    hour = np.where(half, hour % 12 + 12 * matches(parts.field("half"), "[pP]"), hour)
    offset = number("hours") * HOUR + number("minutes") * MINUTE
    offset[matches(parts.field("sign"), "-")] *= -1
    clock = (hour * HOUR + minute * MINUTE - offset + np.floor(second * SECOND + 1e-4)).astype(np.int64)
    stamps.put(rows, np.where(valid, days + clock, DAWN), ~given("utc") & ~given("sign"), ~given("hour"))


def _days(dates: pa.Array, day_first: bool | None) -> Integers:
    distinct = dates.dictionary_encode()
    words = pc.replace_substring_regex(distinct.dictionary, r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3")
    words = pc.replace_substring_regex(words, r"(?i)(\d)(?:st|nd|rd|th)\b|\b(sep)t\b", r"\1\2")
    words = pc.replace_substring_regex(words, r"[ ,./-]+", " ")
    short = [*_YEAR_LAST, *{True: ["%d %m %y"], False: ["%m %d %y"], None: []}[day_first]]
    long = [pattern.replace("%y", "%Y") for pattern in short]
    if day_first is None:  # only day-first countries write dates with dots
        dotted = "WHEN regexp_matches(date, '^\\d+\\.\\d+\\.\\d{4}$') THEN try_strptime(words, '%d %m %Y')"
    else:
        dotted = ""
    parsed = select(
        f"""CASE WHEN regexp_matches(words, '^\\d{{4}} ')
                THEN try_strptime(words, ['%Y %m %d', '%Y %b %d', '%Y %B %d']) {dotted}
            WHEN regexp_matches(words, ' \\d{{4}}$') THEN try_strptime(words, {long})
            WHEN regexp_matches(words, ' \\d\\d$') THEN try_strptime(words, {short}) END""",
        date=distinct.dictionary,
        words=words,
    )[0]
    return _micros(whole(parsed).take(distinct.indices))

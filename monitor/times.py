"""Instants and spans are whole microseconds everywhere; instants count from 1970 in UTC."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

DAWN = -(2**62)  # before every event
DUSK = 2**62  # after every event

_Micros = TypeVar("_Micros", bound=Any)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def wall_clock() -> int:
    return time.time_ns() // 1000


def rounded_up(micros: int, step: int) -> int:
    """An instant or a span, to the next whole number of steps."""
    return steps_up(micros, step) * step


def steps_up(micros: _Micros, step: int) -> _Micros:
    """The number of those steps, also for an array."""
    steps: _Micros = (micros + (step - 1)) // step
    return steps


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def from_iso(text: str) -> int:
    """With no offset it is UTC. Raises ValueError."""
    moment = datetime.fromisoformat(text.strip().upper())
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def to_datetime(instant: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(instant))


def iso(instant: int) -> str:
    """`2026-03-01T00:00:00Z`, with a fraction only where there is one."""
    return to_datetime(instant).isoformat().replace("+00:00", "Z")

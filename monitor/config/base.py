"""What every section of the config is built from."""

import re
from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from pydantic_core import CoreSchema, core_schema

from monitor.times import DAY, HOUR, MINUTE, SECOND, WEEK

_UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
_LONGEST = 3650 * DAY


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class Duration(int):
    """A span in microseconds that keeps its spelling.

    >>> Duration("90m") == 90 * MINUTE, Duration("90m").text
    (True, '90m')
    """

    text: str

    def __new__(cls, text: object) -> Self:
        if isinstance(text, cls):
            return text
        match = re.fullmatch(
            r"(\d+(?:\.\d+)?) ?([smhdw])", str(text).strip().replace("D", "d").replace("H", "h")
        )
        if match is None:
            raise ValueError("write a number and one of the units s, m, h, d or w, such as 12h or 30d")
        span = super().__new__(cls, round(float(match[1]) * _UNITS[match[2]]))
        if not SECOND <= span <= _LONGEST:
            raise ValueError("must be between 1s and 3650d")
        span.text = str(text).strip()
        return span

    def __getnewargs__(self) -> tuple[Any]:
        return (self.text,)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        spelling = core_schema.plain_serializer_function_ser_schema(lambda span: span.text)
        return core_schema.no_info_plain_validator_function(cls, serialization=spelling)

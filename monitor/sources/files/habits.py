"""01/02/2026 and 1,234 mean what the rest of their file shows, or else the user is asked."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from monitor.errors import UserError
from monitor.events.arrow import contents
from monitor.events.decoder import Habits
from monitor.events.numbers import marks_shown
from monitor.events.outcomes import NUMERIC_FIELDS
from monitor.events.timestamps import like_spreadsheet_days, orders_shown
from monitor.sources.files.layout import Chunk, Wanted
from monitor.sources.files.reader import chunks


def chunks_with_habits(
    path: Path, wanted: Wanted, *, time_format: str | None, decimal_mark: str | None
) -> Iterator[tuple[Chunk, Habits]]:
    day_first: bool | None = None
    marks: dict[str, str] = {}

    def settled(chunk: Chunk, name: str, shown: Callable[[pa.Array], tuple[int, int, int]]) -> bool | None:
        """Whether the column takes the first of its two readings, reading on through the file if need be."""
        one, other, doubtful = shown(chunk.fields[name])
        if doubtful and not one and not other:
            for later in chunks(path, wanted):
                one, other, _ = shown(later.fields[name]) if name in later.fields else (0, 0, 0)
                if one or other:
                    break
        return one > other if one != other else None

    for index, chunk in enumerate(chunks(path, wanted)):
        stamps = chunk.fields.get("timestamp")
        if index == 0 and stamps is not None and not time_format and like_spreadsheet_days(stamps):
            raise UserError(
                f"{path} has timestamps such as 46090, which look like a spreadsheet's day numbers. Set "
                "time_format in the config's scores or labels to `spreadsheet`, or to `s` for seconds."
            )
        text = {name: column for name, column in chunk.fields.items() if pa.types.is_string(column.type)}
        times = text.get("timestamp")
        if times is not None and not time_format and day_first is None and any(orders_shown(times[:1000])):
            day_first = settled(chunk, "timestamp", orders_shown)
            if day_first is None:
                raise UserError(
                    f"{path} has dates that could be day first or month first, as 01/02/2026 could. Set "
                    f"time_format in the config's scores or labels, such as '%d/%m/%Y %H:%M:%S'."
                )
        commas = [
            name
            for name in NUMERIC_FIELDS
            if name in text and name not in marks and (contents(text[name])[0] == ord(",")).any()
        ]
        for name in [] if decimal_mark else commas:
            if (point := settled(chunk, name, marks_shown)) is not None:
                marks = marks | {name: "." if point else ","}
            elif marks_shown(text[name])[2]:
                if "score" not in marks and "score" in text and marks_shown(text["score"])[0]:
                    marks = marks | {"score": "."}
                if "score" not in marks:
                    raise UserError(
                        f"In {path}, `{wanted.paths[name]}` has numbers such as 1,234, where the comma could "
                        "mark decimals or thousands. Set scores.decimal_mark to ',' or '.' in the config."
                    )
                marks = marks | {name: marks["score"]}
        # Beside scores with a decimal comma, an amount of 1.234 is over a thousand.
        implied = {"amount": marks["score"]} if "score" in marks else {}
        yield chunk, Habits(day_first, implied | marks)

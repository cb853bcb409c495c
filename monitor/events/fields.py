"""Finding our fields among the user's columns and in JSON messages."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Flags
from monitor.events.arrow import contents, filled, literal, matches, only, present, select, utf8, whole
from monitor.events.reasons import Faults

DEEPEST = 256  # levels of JSON nesting
_JSON_TEXT = r'"(?:[^"\\]|\\.)*"'

Fields = dict[str, pa.Array]  # by our name; a field that the input lacks is left out


def loosely(name: str) -> str:
    """`Transaction ID`, `transactionId` and `transaction_id` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def locate(path: str, columns: Iterable[pa.Field]) -> list[str] | None:
    """The names that lead to a path: a column that is called just that, or else one within structs."""
    columns = list(columns)
    head, _, rest = path.partition(".")
    for spelled in (str, loosely):
        for column in columns:
            if spelled(column.name) == spelled(path):
                return [column.name]
        for column in columns:
            nested = rest and pa.types.is_struct(column.type) and spelled(column.name) == spelled(head)
            if nested and (inner := locate(rest, column.type)):
                return [column.name, *inner]
    return None


def from_columns(table: pa.Table, paths: Mapping[str, str]) -> Fields:
    found = {}
    for name, path in paths.items():
        if route := locate(path, table.schema):
            column = whole(table.column(table.column_names.index(route[0])))
            for step in route[1:]:
                column = pc.struct_field(column, column.type.get_all_field_indices(step)[0])
            if column.null_count < len(column):
                found[name] = column
    return found


class JsonFields:
    """Takes the fields out of JSON messages, all as text, so that DuckDB's guesses change no value."""

    def __init__(self, paths: Mapping[str, str], longest: int) -> None:
        self._paths, self._longest = paths, longest
        self._clean = True
        # A key may hold the dots itself.
        nested = {path: path.split(".") for path in paths.values() if "." in path and all(path.split("."))}
        routes = [[path] for path in paths.values()] + list(nested.values())
        self._routes = ", ".join(
            literal("$" + "".join(f".{_quoted(key)}" for key in keys)) for keys in routes
        )
        places = {path: len(paths) + number for number, path in enumerate(nested, 1)}
        columns = [
            f"coalesce(found[{number}], found[{places[path]}])" if path in places else f"found[{number}]"
            for number, path in enumerate(paths.values(), 1)
        ]
        self._columns = ", ".join(["found IS NULL", *columns])

    def __call__(self, messages: pa.Array, faults: Faults) -> Fields:
        text = self._within_limits(whole(messages), faults)
        unread, *columns = map(whole, self._parsed(text).columns)
        faults.add("invalid_json", filled(unread, True))
        found = {
            name: its for name, its in zip(self._paths, columns, strict=True) if its.null_count < len(its)
        }
        if "transaction_id" not in found or found["transaction_id"].null_count:
            faults.add("invalid_json", ~matches(text, r"^\s*\{"))
        return found

    def _within_limits(self, messages: pa.Array, faults: Faults) -> pa.Array:
        faults.add("tombstone", ~present(messages))
        lengths = filled(pc.binary_length(messages), 0)
        faults.add("too_large", lengths > self._longest)
        messages = only(messages, faults.sound)
        if lengths.max(initial=0) > 2 * DEEPEST:
            faults.add("too_deep", _too_deep(messages))
        text = utf8(only(messages, faults.sound))
        faults.add("invalid_utf8", ~present(text))
        return text

    def _parsed(self, text: pa.Array) -> pa.Table:
        """Checking first means parsing twice, so it is done only while bad messages keep coming."""
        import duckdb

        if self._clean:
            try:
                return select(
                    f"json_extract_string(text, [{self._routes}]) AS found", self._columns, text=text
                )
            except duckdb.InvalidInputException:
                pass
        checked = f"json_extract_string(try_cast(text AS JSON), [{self._routes}]) AS found"
        events = select(checked, self._columns, text=pc.utf8_ltrim(text, "\ufeff"))
        self._clean = filled(events[0], True).sum() == text.null_count
        return events


def _quoted(key: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", key) + '"'


def _too_deep(messages: pa.Array) -> Flags:
    data, edges = contents(messages)
    openers = np.flatnonzero((data | 0x20) == ord("{"))  # `[` too
    deep = np.diff(np.searchsorted(openers, edges)) > DEEPEST
    for row in np.flatnonzero(deep):  # few messages have that many brackets at all
        data, _ = contents(pc.replace_substring_regex(messages[row : row + 1], _JSON_TEXT, ""))
        steps = ((data | 0x20) == ord("{")).astype(np.int8) - ((data | 0x20) == ord("}"))
        deep[row] = steps.cumsum().max(initial=0) > DEEPEST
    return deep

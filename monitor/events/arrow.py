"""Small steps between Arrow, numpy and DuckDB that every rule needs."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.arrays import Flags, Integers

NO_TEXT = pa.scalar(None, pa.string())
# How programs and spreadsheets write that a cell has no value.
BLANKS = ("", "-", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", r"\n")

_UTF8 = (
    r"^(?:[\x00-\x7f]|[\xc2-\xdf][\x80-\xbf]"
    r"|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]"
    r"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2})*$"
)
# Left alone, DuckDB starts a pool of threads for reading files, and these connections read none.
_IN_THIS_THREAD: dict[str, Any] = {"threads": 1, "async_threads": 0, "autoinstall_known_extensions": False}
_thread = threading.local()


def select(*steps: str, **columns: pa.Array) -> pa.Table:
    """SQL expressions, row for row: the first over the given columns, and each later one over its results."""
    if not hasattr(_thread, "connection"):
        import duckdb  # a clean file for `evaluate` never needs it, and it is slow to import

        _thread.connection = duckdb.connect(config=_IN_THIS_THREAD)
        _thread.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    relation = _thread.connection.from_arrow(pa.table(columns))
    for expressions in steps:
        relation = relation.project(expressions)
    return relation.to_arrow_table()


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def filled(column: pa.Array | pa.ChunkedArray, null: Any) -> NDArray[Any]:
    """The column in numpy, with `null` for each null. It may be a read-only view."""
    array = whole(column)
    values: NDArray[Any] = (array.fill_null(null) if array.null_count else array).to_numpy(False)
    return values


def present(column: pa.Array | pa.ChunkedArray) -> Flags:
    if column.null_count in (0, len(column)):
        return np.full(len(column), column.null_count == 0)
    return filled(column.is_valid(), False)


def matches(text: pa.Array, pattern: str) -> Flags:
    return filled(pc.match_substring_regex(text, pattern), False)


def only(column: pa.Array, keep: Flags) -> pa.Array:
    """The column, null wherever `keep` is false."""
    return column if keep.all() else pc.if_else(keep, column, pa.scalar(None, column.type))


def cast_all(column: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The fast way for a clean column. None if any value does not convert."""
    try:
        column[:16].cast(kind)  # Arrow goes on after a failure, and slowly
        return column.cast(kind)
    except pa.ArrowInvalid:
        return None


def contents(column: pa.Array) -> tuple[NDArray[np.uint8], Integers]:
    """The bytes of a text or binary column, and where in them each value starts and the last one ends."""
    _, offsets, data = column.buffers()
    if not len(column) or data is None:
        return np.empty(0, np.uint8), np.zeros(len(column) + 1, np.int64)
    width = np.int64 if column.type in (pa.large_string(), pa.large_binary()) else np.int32
    edges = np.frombuffer(offsets, width, column.offset + len(column) + 1)[column.offset :].astype(np.int64)
    return np.frombuffer(data, np.uint8)[edges[0] : edges[-1]], edges - edges[0]


def utf8(raw: pa.Array) -> pa.Array:
    """Bytes as text; null where they are not UTF-8."""
    kind = pa.large_string() if raw.type == pa.large_binary() else pa.string()
    text = cast_all(raw, kind)
    return only(raw, matches(raw, _UTF8)).cast(kind) if text is None else text


def as_text(column: pa.Array) -> pa.Array:
    """Any column as trimmed text. A value with parts becomes `{}`, which every rule refuses."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_text(column.dictionary).take(column.indices)
    if pa.types.is_nested(kind):
        return pc.if_else(column.is_valid(), "{}", NO_TEXT)
    if kind in (pa.uuid(), pa.binary(16)):
        uuids = column if kind == pa.uuid() else pa.ExtensionArray.from_storage(pa.uuid(), column)
        return whole(select("id::VARCHAR", id=uuids)[0])
    if isinstance(kind, pa.BaseExtensionType):
        return as_text(column.storage)
    if pa.types.is_fixed_size_binary(kind) or kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
        column = pc.if_else(column.is_valid(), utf8(column.cast(pa.binary())).fill_null("{}"), NO_TEXT)
    text = column.cast(pa.string())
    data, _ = contents(text)
    # As signed bytes, all that is not ASCII sorts below the space too.
    return pc.utf8_trim_whitespace(text) if data.view(np.int8).min(initial=127) <= ord(" ") else text


def blank(text: pa.Array) -> Flags:
    spelled: Flags = filled(pc.is_in(pc.ascii_lower(text), pa.array(BLANKS)), False)
    return ~present(text) | spelled


def by_distinct(column: pa.Array, rule: Callable[[pa.Array], pa.Array]) -> pa.DictionaryArray:
    """Applies a rule on text once to each distinct value. Null stays null."""
    if not pa.types.is_dictionary(column.type):
        plain = pa.types.is_integer(column.type) or column.type in (pa.string(), pa.bool_(), pa.float64())
        column = (column if plain else as_text(column)).dictionary_encode()
    found = rule(as_text(column.dictionary)).dictionary_encode()
    one_to_one = len(found.dictionary) == len(found) and column.indices.type == found.indices.type
    places = column.indices if one_to_one else found.indices.take(column.indices)
    return pa.DictionaryArray.from_arrays(places, found.dictionary, safe=False)


def repeated(value: Any, kind: pa.DataType, rows: int) -> pa.Array:
    if value is None:
        return pa.nulls(rows, kind)
    if pa.types.is_dictionary(kind):
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), pa.array([value]), safe=False)
    return pa.repeat(pa.scalar(value, kind), rows)

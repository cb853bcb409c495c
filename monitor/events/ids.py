"""Transaction ids, as text and as hashes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.events.arrow import as_text, blank, contents, filled, matches, only, present
from monitor.events.hashing import murmur3
from monitor.events.reasons import Faults

LONGEST_ID = 1024  # bytes
# JSON objects and lists arrive as their text. A GUID in braces is neither.
COMPOSITE = r'^(\{("|\}$)|\[(["{\[\]\d-]|true|false|null))'
_NOT_AN_ID = COMPOSITE + r"|^((?i:true|false|-?inf(inity)?)|-?\d(\.\d+[eE]\+?|[eE]\+)\d+|-?\d{16,}\.0)$"


def id_text(column: pa.Array, faults: Faults) -> pa.Array:
    """7, 7.0 and "7" are one id. A number that a float or a spreadsheet has rounded is none."""
    if pa.types.is_floating(column.type):
        values = filled(column.cast(pa.float64()), np.nan)
        exact_below = 2.0 ** (np.finfo(f"f{column.type.byte_width}").nmant + 1)
        exact = (np.abs(values) < exact_below) & (values == np.floor(values))
        faults.add("bad_transaction_id", ~exact & ~np.isnan(values))
        column = only(column, exact).cast(pa.int64())
    if pa.types.is_integer(column.type):
        faults.add("missing_transaction_id", ~present(column))
        return column.cast(pa.string())
    text = as_text(column)
    data, edges = contents(text)
    lengths = np.diff(edges)
    faults.add("bad_transaction_id", lengths > LONGEST_ID)
    # Most columns hold nothing that the patterns could match, which the bytes show at far less cost.
    if text.null_count or (lengths <= 4).any():
        faults.add("missing_transaction_id", blank(text))
    dotted = (data == ord(".")).any()
    if dotted or (data == ord("+")).any() or _may_start_a_non_id(data, edges, lengths):
        faults.add("bad_transaction_id", matches(text, _NOT_AN_ID))
    return pc.replace_substring_regex(text, r"^(-?(?:0|[1-9]\d*))\.0$", r"\1") if dotted else text


def hashed(text: pa.Array) -> list[pa.Array]:
    """`id_high` and `id_low`."""
    first, second = murmur3(text)
    return [pa.array(first), pa.array(second.astype(np.uint32))]


def _may_start_a_non_id(data: np.ndarray, edges: np.ndarray, lengths: np.ndarray) -> bool:
    first = data[edges[:-1][lengths > 0]] | 0x20  # lower case, and `[` as `{`
    words = first[lengths[lengths > 0] <= len("-infinity")]
    return bool((first == ord("{")).any() or np.isin(words, list(b"tfi-")).any())

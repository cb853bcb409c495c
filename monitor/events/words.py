"""Fields that hold one of a few words: labels, flags and names."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.arrays import Flags
from monitor.events.arrow import BLANKS, NO_TEXT, by_distinct, filled, matches, only
from monitor.events.ids import COMPOSITE
from monitor.events.reasons import Faults
from monitor.events.schema import Label

IGNORED, UNKNOWN = 254, 255  # beside the codes of Label
LONGEST_NAME = 128

_YES, _NO = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_MEANINGS = {"fraud": Label.FRAUD, "legit": Label.LEGIT, "declined": Label.DECLINED, "ignored": IGNORED}
_BLANK = dict.fromkeys(BLANKS, 0)
_LABELS = dict.fromkeys((*_YES, "fraud"), Label.FRAUD) | dict.fromkeys((*_NO, "legit"), Label.LEGIT)
_BLOCKED = dict.fromkeys((*_YES, "blocked", "declined"), 1) | dict.fromkeys((*_NO, "allowed", "approved"), 0)


def label_codes(column: pa.Array, values: Mapping[str, str]) -> NDArray[np.uint8]:
    """A Label, IGNORED or UNKNOWN for each row."""
    own = {word: _MEANINGS[meaning] for word, meaning in values.items()}
    # YAML reads a bare `yes` or `no` among the values as true or false.
    alike = {word: own[key] for key, word in (("true", "yes"), ("false", "no")) if key in own}
    return _looked_up(column, {**_BLANK, **_LABELS, **alike, **own})


def label_columns(codes: NDArray[np.uint8], blocked: pa.Array | None) -> dict[str, pa.Array]:
    """What labels that stand beside their scores add to them."""
    columns = {"label": pa.array(codes * (codes <= np.uint8(Label.FRAUD)))}
    if (declined := codes == np.uint8(Label.DECLINED)).any():
        columns["blocked"] = pa.array(declined) if blocked is None else pc.or_(blocked, declined)
    return columns


def blocked_flags(column: pa.Array, faults: Faults) -> Flags:
    codes = _looked_up(column, _BLANK | _BLOCKED)
    faults.add("bad_blocked", codes == UNKNOWN)
    return np.equal(codes, 1)


def names(column: pa.Array, reason: str, faults: Faults, *, upper: bool = False) -> pa.DictionaryArray:
    """Models and currencies, which must not be cut short: two of them might become one."""

    def rule(text: pa.Array) -> pa.Array:
        too_long = filled(pc.utf8_length(text), 0) > LONGEST_NAME
        unfit = too_long | matches(text, COMPOSITE + r"|\p{Cc}")
        name = only(pc.utf8_upper(text) if upper else text, matches(text, "."))
        return pc.if_else(unfit, "", name)

    found = by_distinct(column, rule)
    if (place := pc.index(found.dictionary, "").as_py()) >= 0:
        faults.add(reason, filled(found.indices, -1) == place)
    return found


def segment_values(column: pa.Array) -> pa.Array:
    """A segment only slices the figures, so no value of it costs the event."""

    def rule(text: pa.Array) -> pa.Array:
        text = pc.utf8_normalize(text, "NFC")
        short = pc.replace_substring_regex(pc.utf8_slice_codeunits(text, 0, LONGEST_NAME), r"\p{Cc}", " ")
        return pc.if_else(matches(text, COMPOSITE + "|^$"), NO_TEXT, short)

    return by_distinct(column, rule)


def _looked_up(column: pa.Array, codes: Mapping[str, int]) -> NDArray[np.uint8]:
    words, meanings = pa.array(list(codes)), pa.array(map(int, codes.values()), pa.uint8())

    def rule(text: pa.Array) -> pa.Array:
        lower = pc.utf8_lower(text.fill_null(""))
        whole_number = pc.replace_substring_regex(lower, r"^(-?\d+)[.,]0+$", r"\1")
        found = pc.coalesce(pc.index_in(lower, words), pc.index_in(whole_number, words))
        return meanings.take(found).fill_null(UNKNOWN)

    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        numbers = filled(column.cast(pa.int64(), safe=False), 0)
        if not column.null_count and 0 <= numbers.min(initial=0) <= numbers.max(initial=0) <= 1:
            return filled(rule(pa.array([0, 1]).cast(column.type).cast(pa.string())), 0).take(numbers)
    return filled(by_distinct(column, rule).dictionary_decode(), codes[""])

"""The typed columns that every source yields."""

from collections.abc import Sequence
from enum import IntEnum

import pyarrow as pa

SCORES_FEED = "scores"  # what the scores are called among the feeds, whatever their topic


class Label(IntEnum):
    NONE = 0
    LEGIT = 1
    FRAUD = 2
    DECLINED = 3  # says that the payment was blocked, and nothing of its outcome


# 96 bits of the hash of the transaction id's text. The id itself is never kept.
_ID = [("id_high", pa.uint64()), ("id_low", pa.uint32())]
NAME = pa.dictionary(pa.int32(), pa.string())  # text with few distinct values

LABELS = pa.schema([*_ID, ("time", pa.int64()), ("label", pa.uint8()), ("feed", pa.string())])

REJECTS = pa.schema(
    [
        ("feed", pa.string()),  # SCORES_FEED, or the name of a label feed
        ("reason", pa.string()),  # from a fixed list: it becomes a Prometheus label
        ("place", pa.string()),  # topic, partition and offset, or file and line; never content
        ("time", pa.int64()),  # that of the nearest readable event before it; null if none
    ]
)


def scores_schema(segments: Sequence[str]) -> pa.Schema:
    return pa.schema(
        [
            *_ID,
            ("time", pa.int64()),
            ("model", NAME),
            ("score", pa.float64()),
            ("threshold", pa.float64()),  # the event's own, or else the config's
            ("amount", pa.float64()),  # scaled and not negative, in its own currency; null if missing
            ("currency", NAME),  # upper case; null if missing
            ("blocked", pa.bool_()),
            ("propensity", pa.float64()),  # in (0, 1]; null if missing or 0
            ("label", pa.uint8()),  # NONE, LEGIT or FRAUD: from a label column beside the score
            *[(segment_column(segment), NAME) for segment in segments],  # null if missing
        ]
    )


def segment_column(segment: str) -> str:
    return f"segment:{segment}"

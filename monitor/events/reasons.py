"""Why an event is rejected. The list is fixed, because a reason becomes a Prometheus label."""

import numpy as np

from monitor.arrays import Flags

REASONS = {
    "tombstone": "the message has no value",
    "too_large": "the message or line is longer than limits.message_bytes",
    "too_deep": "the JSON is nested too deeply",
    "invalid_utf8": "the text is not UTF-8; save it as UTF-8",
    "invalid_json": "the message or line is not one whole JSON object",
    "invalid_avro": "the message is not Avro in Schema Registry framing, or does not fit its schema",
    "unknown_schema": "the registry has no Avro schema with the message's id; check `kafka.schema_registry`",
    "malformed_row": "the row does not have the header's columns, or a quote is left open",
    "unreadable_file": "a file in a watched directory cannot be read",
    "missing_transaction_id": "there is no transaction id; check `fields.transaction_id`",
    "bad_transaction_id": "the id is an object, list or boolean, over 1,024 bytes, or a rounded number",
    "missing_timestamp": "there is no timestamp; check `fields.timestamp`",
    "bad_timestamp": "the timestamp is in no known form, or is before 1970; set `time_format`",
    "ambiguous_date": "the day and the month could be either way round; set `time_format`",
    "future_timestamp": "the timestamp is over five minutes ahead; check `timezone` and `time_format`",
    "missing_score": "there is no score; check `scores.fields.score`",
    "bad_score": "the score is not a finite number",
    "score_out_of_range": "the score is outside `scores.range`; set that to the scale of your scores",
    "missing_threshold": "neither the event nor the config has a threshold; set `scores.threshold`",
    "bad_threshold": "the event's threshold is not a number within `scores.range`",
    "bad_amount": "the amount is not a number, or is beyond a million million",
    "bad_currency": "the currency is not a short text",
    "bad_model": "the model is not a short text",
    "bad_blocked": "`blocked` is neither true nor false",
    "bad_propensity": "the propensity is neither 0 nor a number from 0.000001 to 1",
    "missing_label": "there is no label; check `fields.is_fraud`, or set `all_fraud`",
    "bad_label": "the label is not a known word; give its meaning in `labels.values`",
}
NAMES = ("", *REASONS)


class Faults:
    """The first thing found wrong with each row, as an index into NAMES; 0 for a sound row."""

    def __init__(self, rows: int) -> None:
        self.codes = np.zeros(rows, np.uint8)

    def add(self, reason: str, where: Flags) -> None:
        code = NAMES.index(reason)
        if where.any():
            self.codes[where & self.sound] = code

    @property
    def sound(self) -> Flags:
        return np.equal(self.codes, 0)

    def counts(self) -> dict[str, int]:
        found = np.bincount(self.codes[self.codes > 0])
        return {NAMES[code]: int(found[code]) for code in np.flatnonzero(found)}

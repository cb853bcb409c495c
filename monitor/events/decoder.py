"""Messages or columns to typed events and rejects: the one set of rules for every source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from monitor.arrays import Integers
from monitor.config.events import LABEL_FIELDS, Feed
from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.events.arrow import present, repeated
from monitor.events.fields import Fields, JsonFields, from_columns
from monitor.events.ids import hashed, id_text
from monitor.events.outcomes import DEFAULT_MODEL, score_columns
from monitor.events.reasons import NAMES, Faults
from monitor.events.schema import LABELS, REJECTS, SCORES_FEED, Label, scores_schema, segment_column
from monitor.events.timestamps import TimeRules, timestamps
from monitor.events.words import IGNORED, UNKNOWN, label_codes, label_columns, segment_values
from monitor.times import DAWN

PLACES_KEPT = 1000  # of a batch's rejects, the last so many are given their place
NO_THRESHOLD = (
    "There is no threshold: the config sets none and the scores carry none. Set scores.threshold "
    "to the score from which you flag a transaction, or name the events' own in scores.fields.threshold."
)
_ENOUGH_TO_TELL = 20  # scores with no threshold, and none with one, that show the config to be at fault


@dataclass(frozen=True)
class Habits:
    """What a whole file shows about values that are ambiguous one by one."""

    day_first: bool | None = None
    decimal_marks: Mapping[str, str] = field(default_factory=dict)  # by field


@dataclass(frozen=True)
class Decoded:
    """Each input row is an event, a reject or an ignored label."""

    feed: str
    events: pa.Table  # in input order
    rows: Integers  # the input row of each event
    ignored_rows: Integers
    faults: Faults
    times: Integers  # of every input row, rejected ones too; DAWN where unreadable
    # What became of a label column beside the scores. Its faults cost the label alone.
    column_labels: "Decoded | None" = None

    @property
    def ignored(self) -> int:
        return len(self.ignored_rows)

    @property
    def rejected_rows(self) -> Integers:
        return np.flatnonzero(self.faults.codes)

    def rejects(self, place: Callable[[int], str]) -> pa.Table:
        """One row for each of `rejected_rows`. `place` says where an input row came from."""
        rejected = self.rejected_rows
        if not len(rejected):
            return REJECTS.empty_table()
        placed = pa.array([place(row) for row in rejected[-PLACES_KEPT:].tolist()], pa.string())
        before = np.append(DAWN, self.times[self.rows])[np.searchsorted(self.rows, rejected, "right")]
        columns = [
            pa.repeat(self.feed, len(rejected)),
            pa.array(NAMES).take(self.faults.codes[rejected]),
            pa.concat_arrays([pa.nulls(len(rejected) - len(placed), pa.string()), placed]),
            pa.array(before, mask=before == DAWN),
        ]
        return pa.table(columns, schema=REJECTS)


class Decoder:
    """Reads the scores, or the labels of `feed`. Any thread may use it.

    With `label_column`, the scores' labels are read from that column or path.
    """

    def __init__(self, config: Config, feed: Feed | None, *, label_column: str | None = None) -> None:
        self._config = config
        self._feed = feed = feed and config.labels.completed(feed)
        if feed is None:
            self.paths = config.scores.paths(config.segments)
            if label_column:
                self.paths["is_fraud"] = label_column
            self._time_rules = TimeRules(config.scores.timezone, config.scores.time_format)
        else:
            self.paths = {name: feed.fields.get(name, name) for name in LABEL_FIELDS}
            if feed.all_fraud:
                del self.paths["is_fraud"]
            zone = feed.timezone or config.scores.timezone
            self._time_rules = TimeRules(zone, feed.time_format, date_is_day_end=True)
        self._label_column = label_column
        self._from_json = JsonFields(self.paths, config.limits.message_bytes)
        self._thresholds_seen = config.scores.threshold is not None or "threshold" in config.scores.fields
        self._thresholds_missed = 0

    def json(self, values: pa.Array) -> Decoded:
        """One JSON object in each binary value. A null is a tombstone."""
        faults = Faults(len(values))
        return self.fields(self._from_json(values, faults), faults)

    def columns(self, table: pa.Table) -> Decoded:
        """The user's own columns, text or typed, with structs for nested paths."""
        return self.fields(from_columns(table, self.paths), Faults(len(table)))

    def fields(self, fields: Fields, faults: Faults, habits: Habits | None = None) -> Decoded:
        """Columns under our names, and whatever is already known to be wrong with their rows."""
        habits = habits or Habits()
        absent = pa.nulls(len(faults.codes), pa.string())
        ids = id_text(fields.get("transaction_id", absent), faults)
        rules = replace(self._time_rules, day_first=habits.day_first)
        times = timestamps(fields.get("timestamp", absent), rules, faults)
        if self._feed is None:
            return self._scores(fields, ids, times, faults, habits)
        if self._feed.all_fraud:
            codes = np.full(len(times), Label.FRAUD, np.uint8)
        else:
            codes = label_codes(fields.get("is_fraud", absent), self._feed.values)
        faults.add("missing_label", codes == Label.NONE)
        faults.add("bad_label", codes == UNKNOWN)
        rows = np.flatnonzero(faults.sound & (codes != IGNORED))
        found = {"time": pa.array(times), "label": pa.array(codes)}
        events = _events(LABELS, ids, found, {"feed": self._feed.name}, rows)
        ignored = np.flatnonzero(faults.sound & (codes == IGNORED))
        return Decoded(self._feed.name, events, rows, ignored, faults, times)

    def _scores(
        self, fields: Fields, ids: pa.Array, times: Integers, faults: Faults, habits: Habits
    ) -> Decoded:
        config = self._config
        found = score_columns(fields, config.scores, habits.decimal_marks, faults)
        found["time"] = pa.array(times)
        if config.scores.threshold is None:
            self._require_thresholds(found.get("threshold", pa.nulls(len(times))), faults)
        for segment in config.segments:
            if segment in fields:
                found[segment_column(segment)] = segment_values(fields[segment])
        rows = np.flatnonzero(faults.sound)
        column_labels = None
        if self._label_column and "is_fraud" in fields:
            column_labels = self._add_labels(fields["is_fraud"], found, times, faults)
        defaults = {
            "model": DEFAULT_MODEL,
            "threshold": config.scores.threshold,
            "blocked": False,
            "label": int(Label.NONE),
        }
        events = _events(scores_schema(config.segments), ids, found, defaults, rows)
        return Decoded(SCORES_FEED, events, rows, rows[:0], faults, times, column_labels)

    def _add_labels(self, column: pa.Array, found: Fields, times: Integers, faults: Faults) -> Decoded:
        feed, sound = self._config.labels.file_feed(), faults.sound
        codes = label_codes(column, feed.values)
        found |= label_columns(codes, found.get("blocked"))
        label_faults = Faults(len(codes))
        label_faults.add("bad_label", sound & (codes == UNKNOWN))
        ignored = np.flatnonzero(sound & (codes == IGNORED))
        return Decoded(feed.name, LABELS.empty_table(), ignored[:0], ignored, label_faults, times)

    def _require_thresholds(self, thresholds: pa.Array, faults: Faults) -> None:
        """Stops before a forgotten setting has rejected a whole topic."""
        missing = ~present(thresholds)
        if not missing.all():
            self._thresholds_seen = True
        self._thresholds_missed += int((missing & faults.sound).sum())
        if not self._thresholds_seen and self._thresholds_missed >= _ENOUGH_TO_TELL:
            raise UserError(NO_THRESHOLD)
        faults.add("missing_threshold", missing)


def _events(
    schema: pa.Schema, ids: pa.Array, found: Fields, defaults: Mapping[str, object], rows: Integers
) -> pa.Table:
    if not len(rows):
        return schema.empty_table()
    if len(rows) < len(ids):
        ids, found = ids.take(rows), {name: column.take(rows) for name, column in found.items()}
    columns = hashed(ids)
    for column in list(schema)[len(columns) :]:
        name = column.name
        columns.append(found[name] if name in found else repeated(defaults.get(name), column.type, len(rows)))
    return pa.table(columns, schema=schema)

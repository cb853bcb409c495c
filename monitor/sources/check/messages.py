"""What a sample shows about the format, the fields, the times and the scores. It never quotes a value."""

import json
import math
from collections.abc import Container, Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor import wording
from monitor.arrays import Floats
from monitor.config.events import Feed
from monitor.config.settings import Config
from monitor.events.arrow import filled
from monitor.events.fields import loosely
from monitor.events.numbers import numbers
from monitor.events.reasons import REASONS
from monitor.sources.check.finding import Finding, counted
from monitor.sources.check.sample import Sample
from monitor.sources.kafka.formats import UNFRAMED, TopicDecoder, schema_ids, unframed
from monitor.times import SECOND, wall_clock

_TOLERATED_REJECTS = 0.01
_YEAR_2000 = 946_684_800 * SECOND
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_REQUIRED = ("transaction_id", "timestamp", "score", "is_fraud")
_HINTS = {  # parts of the names that others give to our fields
    "transaction_id": ("txid", "txn", "transaction", "payment", "id"),
    "timestamp": ("time", "date", "created", "ts"),
    "score": ("score", "prob", "risk"),
    "is_fraud": ("fraud", "label", "outcome"),
}
_MOST_NAMES = 30


class MessageCheck:
    def __init__(self, config: Config, feed: Feed | None, decoder: TopicDecoder, sample: Sample) -> None:
        self._config, self._feed, self._decoder, self._sample = config, feed, decoder, sample
        self._subject = f"topic {feed.topic if feed else config.scores.topic}"
        self._section = f"labels.feeds.{config.labels.feeds.index(feed)}" if feed else "scores"
        self._explained: set[str] = set()  # reasons for which a finding has named the very cause

    def findings(self) -> Iterator[Finding]:
        sample = self._sample
        size = f"{counted(sample.messages, 'message')} in {counted(sample.partitions, 'partition')}"
        if not sample.read:
            yield Finding("warning", self._subject, "is empty, so its fields cannot be checked yet")
            return
        if wrong_format := self._wrong_format():
            yield Finding("problem", self._subject, wrong_format)
            return
        times = filled(sample.column("time"), 0)
        if len(times):
            size += f", stamped {wording.moment(times.min())} to {wording.moment(times.max())}"
        causes = [*self._missing_fields(), *self._time_unit(), *([] if self._feed else self._scores())]
        rejects = list(rejects_found(self._subject, sample, self._explained))
        if all(finding.level != "problem" for finding in causes + rejects):
            readable = sample.read - sample.reasons.total()
            yield Finding("ok", self._subject, f"{size}; {readable:,} of {sample.read:,} sampled can be read")
        yield from causes + rejects

    def _wrong_format(self) -> str | None:
        raw = pa.concat_arrays(self._sample.raw).drop_null()
        if not len(raw):
            return None
        is_json = filled(pc.match_substring_regex(unframed(raw), r'^\s*\{\s*"'), False).mean() > 0.5
        is_framed = (schema_ids(raw) != UNFRAMED).mean() > 0.5
        if self._decoder.format == "avro" and is_json:
            return f"holds JSON, not Avro. Set {self._section}.format: json."
        if self._decoder.format == "json" and is_framed and not is_json:
            return f"looks like Avro. Set {self._section}.format: avro, and kafka.schema_registry.url."
        return None

    def _missing_fields(self) -> Iterator[Finding]:
        names = self._names()
        if not names:
            return
        asked_for = {*(self._feed or self._config.scores).fields, *self._config.segments}
        if not self._feed and self._config.scores.threshold is None:
            asked_for.add("threshold")
        unused = [name for name in names if name not in self._decoder.paths.values()]
        for field, path in self._decoder.paths.items():
            if (field in _REQUIRED or field in asked_for) and not self._sample.as_written(field):
                self._explained.add("missing_label" if field == "is_fraud" else f"missing_{field}")
                setting, guess = f"{self._section}.fields.{field}", _guess(field, path, unused)
                mend = f"Perhaps set {setting}: {guess}" if guess else f"Set {setting}"
                if field == "is_fraud":
                    mend += ", or all_fraud: true if every message means fraud"
                elif field == "threshold":
                    mend += ", or scores.threshold"
                listed = ", ".join(names[:_MOST_NAMES]) + ", ..." * (len(names) > _MOST_NAMES)
                yield Finding(
                    "problem", self._subject, f"no message has `{path}`. {mend}. They have: {listed}."
                )

    def _names(self) -> list[str]:
        raw = pa.concat_arrays(self._sample.raw)[:100]
        if self._decoder.format == "avro":
            return self._decoder.avro_names(raw)
        names: dict[str, None] = {}
        for message in unframed(raw).drop_null().to_pylist():
            with suppress(ValueError, RecursionError):
                names |= dict.fromkeys(_paths(json.loads(message)))
        return [name for name in names if name.isprintable() and len(name) <= 100]

    def _time_unit(self) -> Iterator[Finding]:
        stated = self._config.labels.completed(self._feed) if self._feed else self._config.scores
        epochs, times = self._numbers("timestamp"), filled(self._sample.column("time"), 0)
        in_seconds = {unit: np.median(epochs) / 1000**n for n, unit in enumerate(_UNITS) if len(epochs)}
        fitting = [unit for unit, at in in_seconds.items() if _YEAR_2000 < at * SECOND < 2 * wall_clock()]
        if stated.time_format in _UNITS and fitting and stated.time_format not in fitting:
            self._explained |= {"future_timestamp", "bad_timestamp"}
            yield Finding(
                "problem",
                self._subject,
                f"the timestamps are in {_UNITS[fitting[0]]}, not {_UNITS[stated.time_format]}. "
                f"Set {self._section}.time_format: {fitting[0]}, or leave it out.",
            )
        elif len(times) and np.median(times) < _YEAR_2000:
            yield Finding(
                "problem",
                self._subject,
                f"the timestamps fall around {wording.date(int(np.median(times)))}. Check that "
                f"`{self._decoder.paths['timestamp']}` counts from 1970, and {self._section}.time_format.",
            )

    def _scores(self) -> Iterator[Finding]:
        written, (low, high) = self._numbers("score"), self._config.scores.bounds
        if (
            len(written)
            and self._sample.reasons["score_out_of_range"] > _TOLERATED_REJECTS * self._sample.read
        ):
            self._explained.add("score_out_of_range")
            top = 10 ** math.ceil(math.log10(max(written.max(), 1)))
            scale = f"[0, {top}]" if written.min() >= 0 else "unbounded"
            yield Finding(
                "problem",
                self._subject,
                f"scores run from {written.min():.4g} to {written.max():.4g}, outside [{low:g}, {high:g}]. "
                f"Set scores.range to their scale, such as {scale}, and scores.threshold on that scale.",
            )
            return
        scores = filled(self._sample.column("score"), 0)
        if not len(scores):
            return
        flagged = float((scores >= filled(self._sample.column("threshold"), 0)).mean())
        if len(scores) >= 20 and scores.min() >= 0 and scores.max() <= 1 and 10 <= high < math.inf:
            text = (
                f"every score is between 0 and 1, but scores.range is [{low:g}, {high:g}]. Set it to [0, 1]."
            )
            yield Finding("problem", self._subject, text)
        elif flagged > 0.5 or (flagged == 0 and len(scores) >= 1000):
            text = (
                f"the threshold flags {wording.percent(flagged)} of the sample. Check scores.threshold, "
                "and that a higher score means more suspect."
            )
            yield Finding("warning", self._subject, text)
        yield from self._money()

    def _money(self) -> Iterator[Finding]:
        currencies = set(self._sample.column("currency").drop_null().unique().to_pylist())
        rates = self._config.figures.currency_rates
        if (unrated := sorted(currencies - rates.keys())) and (rates or len(currencies) > 1):
            text = (
                f"money figures will be withheld until figures.currency_rates has {', '.join(unrated[:10])}."
            )
            yield Finding("warning", self._subject, text)
        amounts = self._sample.column("amount")
        if self._config.costs and amounts.null_count == len(amounts):
            text = "no message has an amount, which costs may need. Set scores.fields.amount."
            yield Finding("warning", self._subject, text)

    def _numbers(self, field: str) -> Floats:
        values: Floats = np.concatenate([np.empty(0), *map(numbers, self._sample.as_written(field))])
        return values[np.isfinite(values)]


def rejects_found(subject: str, sample: Sample, explained: Container[str] = ()) -> Iterator[Finding]:
    for reason, count in sample.reasons.most_common():
        if reason not in explained:
            example = f" One is at {place}." if (place := sample.places.get(reason)) else ""
            yield Finding(
                "problem" if count > _TOLERATED_REJECTS * sample.read else "warning",
                subject,
                f"{count:,} of {sample.read:,} sampled would be rejected: {REASONS[reason]}.{example}",
            )


def _paths(message: Any, prefix: str = "") -> Iterator[str]:
    for key, value in message.items() if isinstance(message, dict) else ():
        yield from _paths(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]


def _guess(field: str, path: str, names: list[str]) -> str | None:
    by_spelling = {loosely(name): name for name in names}
    close = get_close_matches(loosely(path), by_spelling, n=1, cutoff=0.8)
    hinted = [
        name for hint in (loosely(field), *_HINTS.get(field, ())) for name in by_spelling if hint in name
    ]
    return next((by_spelling[name] for name in close + hinted), None)

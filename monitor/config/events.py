"""Where scores and labels come from, and how to read them."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from monitor.config.base import Duration, Section

SCORE_FIELDS = (
    "transaction_id",
    "timestamp",
    "score",
    "amount",
    "currency",
    "model",
    "threshold",
    "blocked",
    "propensity",
)
LABEL_FIELDS = ("transaction_id", "timestamp", "is_fraud")
EPOCH_UNITS = ("s", "ms", "us", "ns", "spreadsheet")  # the last counts days from 1899-12-30

Meaning = Literal["fraud", "legit", "declined", "ignored"]


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo("UTC" if name.upper() == "UTC" else name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("is not a known time zone; write one such as UTC or Europe/Rome") from None


def _usable_time_format(pattern: str) -> str:
    codes = set(re.findall(r"%-?(.?)", pattern))
    whole_date = all(codes & set(part) for part in ("Yy", "mbB", "d")) or codes >= {"Y", "j"}
    if pattern not in EPOCH_UNITS and not (whole_date and codes <= set("YymbBdjaAHIMSfgpz%")):
        raise ValueError(
            "write an epoch unit (s, ms, us, ns or spreadsheet), or a pattern with year, month and day "
            "such as '%d/%m/%Y %H:%M:%S'"
        )
    return pattern


def _spelled(value: object) -> str:
    return str(value).strip().lower()


def _by_value(written: Any) -> Any:
    """Takes `{CB: fraud}` and `{fraud: [CB, RFI]}` alike. YAML may have made a value a number or a bool."""
    if not isinstance(written, dict):
        return written
    meanings: dict[str, Any] = {}
    for key, entry in written.items():
        for value, meaning in [(each, key) for each in entry] if isinstance(entry, list) else [(key, entry)]:
            if meanings.setdefault(_spelled(value), _spelled(meaning)) != _spelled(meaning):
                raise ValueError(f"gives `{value}` two meanings; keep one")
    return meanings


def _check_fields(fields: Iterable[str], known: Sequence[str], setting: str = "") -> None:
    for name in fields:
        if name not in known:
            raise ValueError(
                f"{setting}`{name}` is not a field. Write `our name: your name`, "
                f"where ours is one of {', '.join(known)}"
            )


def _check_paths(paths: Iterable[str], setting: str = "") -> None:
    for one, other in permutations(sorted(set(paths)), 2):
        if other.casefold().startswith(one.casefold() + "."):
            raise ValueError(
                f"{setting}`{one}` is read as a value, so it cannot also hold `{other}`; "
                "map the field of that name to its own path"
            )
        for left, right in zip(one.split("."), other.split("."), strict=False):
            if left != right:
                if left.casefold() == right.casefold():
                    raise ValueError(f"{setting}`{one}` and `{other}` differ in case; spell them alike")
                break


def _label_fields(fields: dict[str, str]) -> dict[str, str]:
    _check_fields(fields, LABEL_FIELDS)
    _check_paths(fields.get(name, name) for name in LABEL_FIELDS)
    return fields


Zone = Annotated[str, AfterValidator(_known_zone)]
TimeFormat = Annotated[str, AfterValidator(_usable_time_format)]
FieldPath = Annotated[str, Field(min_length=1)]
LabelFields = Annotated[dict[str, FieldPath], AfterValidator(_label_fields)]
Values = Annotated[dict[str, Meaning], BeforeValidator(_by_value)]
Bound = Annotated[float, Field(allow_inf_nan=True)]


class Scores(Section):
    topic: str = "scores"
    format: Literal["json", "avro"] = "json"
    threshold: float | None = None
    thresholds: dict[str, float] = Field(default_factory=dict)  # further named thresholds
    range: tuple[Bound, Bound] | None = (0, 1)  # None: unbounded; an open end is infinite
    fields: dict[str, FieldPath] = Field(default_factory=dict)
    time_format: TimeFormat | None = None
    timezone: Zone = "UTC"
    amount_scale: float = Field(1, gt=0)  # 0.01 for cents
    decimal_mark: Literal[".", ","] | None = None  # by default, what the numbers themselves show

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range or (-math.inf, math.inf)

    def paths(self, segments: Sequence[str]) -> dict[str, str]:
        """The user's name or nested path for each field and segment."""
        return {name: self.fields.get(name, name) for name in (*SCORE_FIELDS, *segments)}

    def check_fields(self, segments: Sequence[str]) -> None:
        _check_fields(self.fields, (*SCORE_FIELDS, "is_fraud", *segments), "scores.fields: ")
        _check_paths(self.paths(segments).values(), "scores.fields: ")
        if "" in segments:
            raise ValueError("segments lists an empty name; remove it")

    @field_validator("range", mode="before")
    @classmethod
    def _open_ends(cls, ends: Any) -> Any:
        if ends is None or _spelled(ends) == "unbounded":
            return None
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise ValueError("write [lowest, highest], with null for an open end, or `unbounded`")
        return (-math.inf if ends[0] is None else ends[0], math.inf if ends[1] is None else ends[1])

    @field_validator("range")
    @classmethod
    def _ascending(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and not ends[0] < ends[1]:
            raise ValueError("the first number must be less than the second")
        return None if ends == (-math.inf, math.inf) else ends

    @model_validator(mode="after")
    def _thresholds_in_range(self) -> Self:
        low, high = self.bounds
        named = {f"thresholds.{name}": value for name, value in self.thresholds.items()}
        for name, value in {"threshold": self.threshold, **named}.items():
            if value is not None and not low <= value <= high:
                raise ValueError(
                    f"{name} is {value:g}, outside the range [{low:g}, {high:g}]; "
                    "mend it, or set scores.range to the scale of your scores"
                )
        return self


class _LabelReading(Section):
    fields: LabelFields = Field(default_factory=dict)
    values: Values = Field(default_factory=dict)  # the user's word, in lower case, to its meaning
    time_format: TimeFormat | None = None
    timezone: Zone | None = None  # by default that of the scores


class Feed(_LabelReading):
    topic: str | None = Field(None, min_length=1)
    directory: Path | None = None
    format: Literal["json", "avro"] = "json"  # of a topic; a file shows its own
    all_fraud: bool = False  # every message means fraud, so none needs `is_fraud`
    max_silence: Duration | None = None  # by default learned from the feed's rhythm

    @property
    def name(self) -> str:
        return self.topic or str(self.directory)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if (self.topic is None) == (self.directory is None):
            raise ValueError("give a feed either a `topic` or a `directory`")
        if self.name == "scores":
            raise ValueError("`scores` is the name of the score feed; a label feed needs another")
        if self.all_fraud and (self.values or "is_fraud" in self.fields):
            raise ValueError("all_fraud reads no label value; remove it, or `values` and `fields.is_fraud`")
        return self


class Labels(_LabelReading):
    maturity: Duration
    unlabelled: Literal["legit", "unknown"] = "legit"
    all_fraud: bool = False  # of label files that have no `is_fraud` column
    feeds: list[Feed] = Field(default_factory=lambda: [Feed(topic="labels")])

    @property
    def silence_is_legit(self) -> bool:
        return self.unlabelled == "legit"

    def completed(self, feed: Feed) -> Feed:
        """The feed, with these settings wherever it has none of its own."""
        return feed.model_copy(update=_layered(feed, self))

    def file_feed(self) -> Feed:
        """How label files are read: by these settings, and then by those of a sole feed."""
        feed = self.feeds[0] if len(self.feeds) == 1 else Feed(topic="labels")
        return feed.model_copy(update={**_layered(self, feed), "all_fraud": self.all_fraud or feed.all_fraud})

    @field_validator("feeds")
    @classmethod
    def _distinct(cls, feeds: list[Feed]) -> list[Feed]:
        if len({feed.name for feed in feeds}) < len(feeds):
            raise ValueError("lists one topic or directory twice; remove the repeat")
        return feeds


def _layered(top: _LabelReading, below: _LabelReading) -> dict[str, Any]:
    return {
        "fields": below.fields | top.fields,
        "values": below.values | top.values,
        "time_format": top.time_format or below.time_format,
        "timezone": top.timezone or below.timezone,
    }

"""Which models are live, in shadow or retired, which replaced which, and when thresholds changed.

It is told from whole hours of `deployments`, in order, so a time's answer never depends on what came later.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from monitor.ledger.reader import Reader
from monitor.metrics.catalogue import score_text
from monitor.times import DAWN, DAY, DUSK, HOUR, WEEK, iso
from monitor.windows.models.thresholds import MISSED_ROWS, Thresholds, Use

_SILENCE = 3 * DAY  # retires a model that has no successor; a weekend does not
_ROLLOUT = 4 * WEEK  # a model that began this recently may be taking over from an older one
_REVIVAL_SHARE = 0.05  # of an hour's rows; fewer from a retired model are stragglers
_MOST_MODELS = 100  # not yet retired
_SHADOW_NAME = re.compile("shadow|challenger|candidate", re.IGNORECASE)


@dataclass(frozen=True)
class Model:
    role: Literal["live", "shadow", "retired"]
    first: int  # the time of its first transaction
    threshold: float | None = None  # the one in force; None where they vary by transaction
    replaces: str | None = None
    retired_at: int | None = None  # when that became clear


@dataclass(frozen=True)
class Change:
    kind: Literal["model", "threshold"]
    time: int
    model: str  # the new one, or the one whose threshold moved
    old: str | float
    new: str | float

    @property
    def text(self) -> str:
        if self.kind == "model":
            return f"model {self.new} replaced {self.old}"
        old, new = score_text(float(self.old)), score_text(float(self.new))
        return f"the threshold of {self.model} moved from {old} to {new}"

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "time": iso(self.time), "text": self.text}


@dataclass(frozen=True)
class Lineage:
    """A model is in it from the end of its first hour."""

    models: Mapping[str, Model] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()  # oldest first

    @property
    def first(self) -> int:
        """When traffic began."""
        return min((model.first for model in self.models.values()), default=DUSK)

    def role(self, model: str) -> str:
        return self.models[model].role if model in self.models else "live"

    def line(self, model: str) -> list[str]:
        """The model, the one that it replaced, and so on back."""
        line = [model]
        while (known := self.models.get(line[-1])) and known.replaces not in (None, *line):
            line.append(str(known.replaces))
        return line

    def last_change(self, model: str) -> Change | None:
        return next((change for change in reversed(self.changes) if change.model == model), None)


@dataclass
class _Traffic:
    """Of a model that is not retired."""

    use: Use
    thresholds: Thresholds = field(default_factory=Thresholds)
    shadows: str | None = None


class Lineages:
    """The lineage at any time. Each hour is read once, so ask for no time beyond the clock."""

    def __init__(self, ledger: Reader) -> None:
        self._ledger = ledger
        self._named_shadows = ledger.config.alerts.shadow_models
        self._read_through = DAWN
        self._times, self._lineages = [DAWN], [Lineage()]
        self._models: dict[str, Model] = {}
        self._changes: list[Change] = []
        self._traffic: dict[str, _Traffic] = {}
        self._rows = 0

    def at(self, time: int) -> Lineage:
        if (hour := time // HOUR * HOUR) > self._read_through:
            rows = self._ledger.deployments(self._read_through, hour).to_pylist()
            for period, of_hour in groupby(rows, lambda row: row["period"]):
                self._take(
                    period, {name: list(its) for name, its in groupby(of_hour, lambda row: row["model"])}
                )
            self._read_through = hour
        return self._lineages[bisect_right(self._times, time) - 1]

    def _take(self, hour: int, models: dict[str, list[dict[str, Any]]]) -> None:
        counts = {name: sum(row["rows"] for row in rows) for name, rows in models.items()}
        before, self._rows = self._rows, self._rows + sum(counts.values())
        for name, rows in models.items():
            if name in self._traffic and _were_strays(self._traffic[name].use, hour):
                strays = self._traffic.pop(name).use
                if self._models[name].first == strays.since:
                    del self._models[name]
            if name not in self._traffic:
                straggler = name in self._models and counts[name] < _REVIVAL_SHARE * (self._rows - before)
                if straggler or len(self._traffic) >= _MOST_MODELS:
                    continue
                self._begin(name, min(row["first"] for row in rows), before)
            traffic = self._traffic[name]
            traffic.use.add(hour, counts[name], self._rows)
            for time, old, new in traffic.thresholds.take(hour, rows):
                self._changes.append(Change("threshold", time, name, old, new))
            if traffic.thresholds.sole != self._models[name].threshold:
                self._update(name, threshold=traffic.thresholds.sole)
        if len(self._traffic) > 1:
            if self._named_shadows is None:
                self._find_shadows(models)
            for name in [name for name in self._traffic if name not in models]:
                self._retire_if_gone(name, hour)
        latest = self._lineages[-1]
        if self._models != latest.models or len(self._changes) > len(latest.changes):
            self._times.append(hour)
            self._lineages.append(
                Lineage(dict(self._models), tuple(sorted(self._changes, key=lambda it: it.time)))
            )

    def _begin(self, name: str, first: int, rows_before: int) -> None:
        self._traffic[name] = _Traffic(Use(first, rows_before))
        self._models.setdefault(name, Model("live", first))
        self._update(name, role="shadow" if name in (self._named_shadows or ()) else "live", retired_at=None)

    def _update(self, name: str, **fields: Any) -> None:
        self._models[name] = replace(self._models[name], **fields)

    def _find_shadows(self, models: dict[str, list[dict[str, Any]]]) -> None:
        """Of two models that score the same transactions, the newer is the shadow. In doubt, both page."""
        live = [name for name in models if name in self._traffic and self._models[name].role == "live"]
        least = {name: min(row["least_id"] for row in models[name]) for name in live}
        for name in live:
            for other in live:
                if least[name] != least[other] or self._models[other].role != "live":
                    continue
                later = self._traffic[name].use.since - self._traffic[other].use.since
                by_name = _SHADOW_NAME.search(name) and not _SHADOW_NAME.search(other)
                if later > HOUR or (later >= -HOUR and by_name):
                    self._traffic[name].shadows = other
                    self._update(name, role="shadow")

    def _retire_if_gone(self, name: str, hour: int) -> None:
        gone = self._traffic[name].use
        if gone.missed(self._rows) < MISSED_ROWS:
            return
        heirs = [
            other
            for other, its in self._traffic.items()
            if self._models[name].role == "live"
            and its.use.last > gone.last
            and other not in (self._named_shadows or ())
            and (its.shadows == name or its.use.since > max(gone.since + HOUR, gone.last - _ROLLOUT))
        ]
        if not heirs and hour - gone.last < _SILENCE:
            return
        del self._traffic[name]
        self._update(name, role="retired", retired_at=hour)
        if heirs:
            heir = max(heirs, key=lambda other: (self._traffic[other].use.share, other))
            since = self._traffic[heir].use.since
            self._changes.append(
                Change("model", since if since > gone.last - DAY else gone.last, heir, name, heir)
            )
            rolled_back = self._models[heir].first < self._models[name].first
            self._update(heir, role="live", replaces=self._models[heir].replaces if rolled_back else name)
            self._traffic[heir].shadows = None
        for other, its in self._traffic.items():
            if its.shadows == name and not heirs:
                its.shadows = None
                self._update(other, role="live")


def _were_strays(use: Use, hour: int) -> bool:
    """A few rows, or one hour's, long before the rest: test events, or a clock that read 1970."""
    return hour - use.last > WEEK and (use.rows < MISSED_ROWS or use.last - use.since <= HOUR)


def lineage_at(ledger: Reader, time: int) -> Lineage:
    return Lineages(ledger).at(time)

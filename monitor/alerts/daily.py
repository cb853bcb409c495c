"""What the detectors that judge each model at each midnight have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from monitor.alerts.baseline import pinned_span
from monitor.alerts.detector import Detector, Finding, Waiting
from monitor.ledger.queries.cohorts import ALL_TRAFFIC, Scope
from monitor.ledger.reader import Reader
from monitor.sources.source import Reading
from monitor.times import DAY
from monitor.windows.models.lineage import Lineage, Lineages

_TICKS_A_READING = 128


def named(scope: Scope) -> str:
    return "=".join(scope)


@dataclass(frozen=True)
class Incident:
    summary: str
    onset: int  # where the evidence for it begins
    scope: Scope = ALL_TRAFFIC
    ratio: float = 1.0  # to the baseline, when it fired


@dataclass
class Memory:
    """Of one model; each is by alert name, but for `notes`."""

    open: dict[str, Incident] = field(default_factory=dict)
    since: dict[str, int] = field(default_factory=dict)  # earlier days belong to an incident that is over
    waiting: dict[str, str] = field(default_factory=dict)
    # About the baseline; forgotten when its setting changes.
    notes: dict[str, Any] = field(default_factory=dict)

    def close(self, name: str, since: int) -> None:
        del self.open[name]
        self.since[name] = since


class DailyDetector(Detector):
    period = DAY
    pins_clear: tuple[str, ...] = ()  # the alerts that are measured from the baseline

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        off = [name for name, level in self.config.alerts.severity.items() if level == "off"]
        self.on = [name for name in self.names if name not in off]
        self.memories: dict[str, Memory] = {}
        for model, saved in state.get("models", {}).items():
            opened = {
                name: Incident(**{**it, "scope": tuple(it["scope"])})
                for name, it in saved["open"].items()
                if name in self.on
            }
            self.memories[model] = Memory(**{**saved, "open": opened})
        self._setting = self.config.alerts.model_dump(mode="json")["baseline"]
        self._cleared = self._forget_baseline() if state.get("baseline") != self._setting else []

    def begin(self, ticks: Sequence[int]) -> None:
        """Called before a run of ticks that one reading of the ledger can serve."""

    def judge(self, model: str, lineage: Lineage, tick: int, memory: Memory) -> None:
        """Opens and closes the memory's incidents, and says what is waiting."""
        raise NotImplementedError

    def tick(self, ticks: Sequence[int]) -> Iterator[Finding]:
        yield from self._clear(ticks[0])
        for start in range(0, len(ticks), _TICKS_A_READING):
            self.begin(run := ticks[start : start + _TICKS_A_READING])
            for tick in run:
                yield from self._findings(self.lineages.at(tick), tick)
        self._store()

    def watch(self, reading: Reading, wall_clock: int, now: int | None) -> list[Finding]:
        return [] if now is None else self._clear(now)

    def waiting(self) -> list[Waiting]:
        if not self.memories:
            return [Waiting(name, "", "the first day of traffic is not over") for name in self.names]
        return [
            Waiting(name, model, reason)
            for model, memory in sorted(self.memories.items())
            for name, reason in memory.waiting.items()
        ]

    def _findings(self, lineage: Lineage, tick: int) -> Iterator[Finding]:
        running = [model for model in lineage.models if lineage.role(model) != "retired"]
        running.sort(key=lambda model: (lineage.role(model) != "live", lineage.models[model].first, model))
        for model, memory in self.memories.items():
            memory.waiting = {}
            if model not in running:
                memory.open = {}
                memory.notes.pop("held_to", None)
        for place, model in enumerate(running):
            memory = self.memories.setdefault(model, Memory())
            if place >= self.config.limits.models:
                memory.waiting = dict.fromkeys(self.names, "there are more models than limits.models")
                continue
            before = dict(memory.open)
            self.judge(model, lineage, tick, memory)
            for name, incident in before.items():
                if memory.open.get(name) is not incident:
                    yield Finding(tick, name, False, model=model)
            for name, incident in memory.open.items():
                segment = {} if incident.scope == ALL_TRAFFIC else dict([incident.scope])
                yield Finding(tick, name, True, incident.summary, model, segment=segment)

    def _forget_baseline(self) -> list[tuple[str, str]]:
        """Gives the alerts that the newly pinned dates explain, by reaching into the incident."""
        pinned, cleared = pinned_span(self.config.alerts), []
        for model, memory in self.memories.items():
            memory.notes = {}
            for name, incident in list(memory.open.items()):
                if name in self.pins_clear and pinned and pinned[1] > incident.onset:
                    memory.close(name, pinned[1])
                    cleared.append((name, model))
        return cleared

    def _clear(self, time: int) -> list[Finding]:
        cleared, self._cleared = self._cleared, []
        if cleared:
            self._store()
        return [Finding(time, name, False, model=model) for name, model in cleared]

    def _store(self) -> None:
        self.state["baseline"] = self._setting
        self.state["models"] = {model: asdict(memory) for model, memory in self.memories.items()}

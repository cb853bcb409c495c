"""All detectors and their alerts, as the engine sees them."""

from collections.abc import Mapping

from monitor.alerts.alert import Alert
from monitor.alerts.baseline import BaselineFigures
from monitor.alerts.data.intake import ConsumerLagging, DataGap, RejectsHigh
from monitor.alerts.data.label_feeds import LabelsStopped, LabelsUnmatched
from monitor.alerts.data.outcomes import LabelsLate, OutcomesUnknown
from monitor.alerts.data.scores_stopped import ScoresStopped
from monitor.alerts.decay.detector import Decay
from monitor.alerts.detector import Detector, Finding, Waiting
from monitor.alerts.flag_rate.detector import FlagRateShift
from monitor.alerts.lifecycle import Lifecycle
from monitor.alerts.objectives import ObjectiveBreached
from monitor.alerts.score_drift import ScoreBaselines, ScoreDrift
from monitor.ledger.ledger import Ledger
from monitor.metrics.tally import Tally
from monitor.sources.source import Reading
from monitor.times import DAWN, SECOND
from monitor.windows.models.lineage import Lineage, Lineages

DETECTORS: tuple[type[Detector], ...] = (
    Decay,
    ScoreDrift,
    FlagRateShift,
    ObjectiveBreached,
    ScoresStopped,
    RejectsHigh,
    DataGap,
    LabelsStopped,
    LabelsUnmatched,
    LabelsLate,
    OutcomesUnknown,
    ConsumerLagging,
)

_SETTLING = 5 * SECOND  # a tick waits this long, in event time, for events that were overtaken on the way


class Alerts:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.lineages = Lineages(ledger)
        self._lifecycle = Lifecycle(ledger.config.alerts, ledger.load("alerts", []))
        self._score_baselines = ScoreBaselines(ledger)
        self._ticked: dict[str, int] = ledger.load("ticked", {})  # each detector's last tick
        self._detectors = {
            kind.__name__: kind(ledger, self.lineages, ledger.load(f"detector:{kind.__name__}", {}))
            for kind in DETECTORS
            if any(map(self._lifecycle.is_on, kind.names))
        }

    def advance(self, now: int) -> None:
        """Runs every tick up to `now`, and saves. Called within the batch's transaction."""
        reached = now - _SETTLING
        lineage = self.lineages.at(reached)
        findings: list[Finding] = []
        for name, detector in self._detectors.items():
            if period := detector.period:
                last = max(self._ticked.get(name, DAWN), lineage.first - 1)
                if ticks := range((last // period + 1) * period, reached + 1, period):
                    findings += detector.tick(ticks)
                    self._ticked[name] = ticks[-1]
                    self._ledger.save(f"detector:{name}", detector.state)
        changed, followed = False, None
        for finding in sorted(findings, key=lambda finding: finding.time):
            if (then := self.lineages.at(finding.time)) is not followed:
                changed |= self._lifecycle.follow(followed := then, finding.time)
            changed |= self._lifecycle.take(finding, then)
        self._ledger.save("ticked", self._ticked)
        if self._lifecycle.follow(lineage, reached) or changed:
            self._save_alerts()

    def watch(self, reading: Reading, wall_clock: int, now: int | None) -> bool:
        """Runs the liveness checks, about once a second in `run`. Says whether there is anything to save."""
        lineage = self.lineage(now)
        changes = [
            self._lifecycle.take(finding, lineage)
            for detector in self._detectors.values()
            for finding in detector.watch(reading, wall_clock, now)
        ]
        return any(changes)

    def save(self) -> None:
        """Called within a transaction."""
        for name, detector in self._detectors.items():
            self._ledger.save(f"detector:{name}", detector.state)
        self._save_alerts()

    def all(self) -> list[Alert]:
        """Resolved ones too, oldest first."""
        return self._lifecycle.all()

    def waiting(self) -> list[Waiting]:
        """The detectors that cannot work yet."""
        found = (waiting for detector in self._detectors.values() for waiting in detector.waiting())
        return [waiting for waiting in found if self._lifecycle.is_on(waiting.name)]

    def lineage(self, now: int | None) -> Lineage:
        return self.lineages.at(DAWN if now is None else now - _SETTLING)

    def baselines(self) -> list[BaselineFigures]:
        decay = self._detectors.get(Decay.__name__)
        return decay.baselines() if isinstance(decay, Decay) else []

    def score_baselines(self, now: int) -> Mapping[str, Tally]:
        """For each model that has one, what `score_psi` is measured from."""
        return self._score_baselines.at(self.lineage(now), now)

    def _save_alerts(self) -> None:
        self._ledger.save("alerts", [vars(alert) for alert in self.all()])

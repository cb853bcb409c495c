"""Every alert. The Prometheus rules, the inhibitions and the runbook's entries derive from this list."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["performance", "data"]
Severity = Literal["page", "ticket"]


@dataclass(frozen=True)
class AlertType:
    name: str
    kind: Kind
    severity: Severity  # by default
    meaning: str
    explains: tuple[str, ...] = ()  # the performance alerts that are not to be trusted while this one fires

    def runbook(self, base_url: str) -> str:
        """`base_url` is `alerts.runbook_url`."""
        return f"{base_url}#{self.name.lower()}"


_PERFORMANCE: list[tuple[str, Severity, str]] = [
    ("RecallDrop", "ticket", "The model catches a smaller share of fraud than it did in the baseline."),
    ("FalsePositiveRise", "ticket", "More honest customers are flagged than in the baseline."),
    ("AucDrop", "ticket", "The model ranks fraud above honest payments less well than in the baseline."),
    ("CostRise", "ticket", "Each transaction costs more than it did in the baseline."),
    ("MissedFraudRise", "ticket", "More of the approved payments turn out to be fraud than in the baseline."),
    ("FlagRateShift", "page", "The share of payments flagged is far from usual for this time of the week."),
    ("ModelInverted", "page", "Frauds score lower than honest payments: AUC is below 0.5 beyond chance."),
    ("ObjectiveBreached", "page", "A figure has crossed a limit set in `alerts.objectives`."),
    ("ScoreDrift", "ticket", "The distribution of scores has moved from the model's baseline."),
    ("ThresholdStale", "ticket", "Another threshold would be clearly cheaper than the deployed one."),
]
_ALL = tuple(name for name, _, _ in _PERFORMANCE)
_BY_LABELS = ("RecallDrop", "FalsePositiveRise", "AucDrop", "CostRise", "MissedFraudRise", "ThresholdStale")
_BY_FLAGGED_OUTCOMES = ("RecallDrop", "FalsePositiveRise", "AucDrop", "ThresholdStale")

# A label feed that is merely poor never silences a page.
_DATA: list[tuple[str, Severity, str, tuple[str, ...]]] = [
    ("ScoresStopped", "page", "No scores are arriving, so the monitor is blind.", _ALL),
    ("RejectsHigh", "page", "Many messages of a feed cannot be read, so the figures leave them out.", _ALL),
    ("DataGap", "page", "Messages were lost before the monitor could read them.", _BY_LABELS),
    ("LabelsStopped", "ticket", "A label feed has been silent for far longer than is usual.", _BY_LABELS),
    ("LabelsUnmatched", "ticket", "Many labels name a transaction that has no score.", _BY_LABELS),
    ("LabelsLate", "ticket", "Many labels arrive after `labels.maturity`, which is thus too short.", ()),
    (
        "OutcomesUnknown",
        "ticket",
        "Flagged payments get no labels, as when they are declined, so recall cannot be measured.",
        _BY_FLAGGED_OUTCOMES,
    ),
    ("ConsumerLagging", "ticket", "The monitor is falling behind its topics, so its figures are old.", ()),
]

ALERTS = {
    **{name: AlertType(name, "performance", severity, meaning) for name, severity, meaning in _PERFORMANCE},
    **{
        name: AlertType(name, "data", severity, meaning, explains)
        for name, severity, meaning, explains in _DATA
    },
}

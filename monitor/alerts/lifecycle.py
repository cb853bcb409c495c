"""From findings to incidents: each fires once and resolves once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from monitor import wording
from monitor.alerts.alert import Alert
from monitor.alerts.catalogue import ALERTS, Severity
from monitor.alerts.detector import Finding
from monitor.config.alerts import Alerts as Settings
from monitor.windows.models.lineage import Lineage

KEPT_RESOLVED = 500


class Lifecycle:
    def __init__(self, settings: Settings, saved: Sequence[dict[str, Any]] = ()) -> None:
        self._settings = settings
        self._levels: dict[str, str] = {str(name): level for name, level in settings.severity.items()}
        alerts = [Alert(**alert) for alert in saved]
        self._open = {(it.name, it.model, it.subject): it for it in alerts if it.resolved_at is None}
        self._resolved = [alert for alert in alerts if alert.resolved_at is not None]

    def is_on(self, name: str) -> bool:
        return self._levels.get(name) != "off"

    def all(self) -> list[Alert]:
        alerts = [*self._resolved, *self._open.values()]
        return sorted(alerts, key=lambda it: (it.started_at, it.name, it.model, it.subject))

    def take(self, finding: Finding, lineage: Lineage) -> bool:
        """`lineage` is as of the finding. Says whether an alert fired or resolved."""
        name, model, subject = key = finding.name, finding.model, finding.subject
        if finding.firing == (key in self._open):
            return False
        if not finding.firing:
            self._resolve(key, finding.time)
            return True
        if not self.is_on(name) or lineage.role(model) == "retired":
            return False
        self._open[key] = Alert(
            name=name,
            kind=ALERTS[name].kind,
            severity=self._severity(name, model, lineage),
            model=model,
            segment=dict(finding.segment),
            subject=subject,
            started_at=finding.time,
            resolved_at=None,
            summary=self._summary(finding, lineage),
        )
        return True

    def follow(self, lineage: Lineage, time: int) -> bool:
        """Closes alerts that are off or of a retired model, and regrades the rest. Says if any changed."""
        before = dict(self._open)
        for key, alert in before.items():
            if lineage.role(alert.model) == "retired":
                self._resolve(key, lineage.models[alert.model].retired_at or time)
            elif not self.is_on(alert.name):
                self._resolve(key, time)
            elif (severity := self._severity(alert.name, alert.model, lineage)) != alert.severity:
                self._open[key] = replace(alert, severity=severity)
        return before != self._open

    def _resolve(self, key: tuple[str, str, str], time: int) -> None:
        alert = self._open.pop(key)
        self._resolved.append(replace(alert, resolved_at=max(time, alert.started_at)))
        self._resolved.sort(key=lambda it: (it.resolved_at, it.name, it.model, it.subject))
        del self._resolved[:-KEPT_RESOLVED]

    def _severity(self, name: str, model: str, lineage: Lineage) -> Severity:
        shadow = lineage.role(model) == "shadow" or model in (self._settings.shadow_models or ())
        return "page" if self._levels.get(name, ALERTS[name].severity) == "page" and not shadow else "ticket"

    def _summary(self, finding: Finding, lineage: Lineage) -> str:
        sentences = [finding.summary]
        if change := lineage.last_change(finding.model):
            sentences.append(f"Last change: {change.text} on {wording.moment(change.time)}.")
        elif finding.model:
            sentences.append("No change of model or threshold has been seen.")
        sentences.append(f"Runbook: {ALERTS[finding.name].runbook(self._settings.runbook_url)}")
        return " ".join(sentences)

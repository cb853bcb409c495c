import json
from typing import get_args

import pytest
import yaml
from pydantic import ValidationError

from monitor.alerts.alerts import DETECTORS
from monitor.alerts.catalogue import ALERTS
from monitor.alerts.detector import Finding
from monitor.alerts.lifecycle import KEPT_RESOLVED, Lifecycle
from monitor.config.alerts import AlertName, Alerts
from monitor.windows.models.lineage import Lineage, Model

LIVE, SHADOW = (Lineage({"v1": Model(role, 0)}) for role in ("live", "shadow"))
RETIRED = Lineage({"v1": Model("retired", 0, retired_at=7)})


def inverted(time, firing=True):
    return Finding(time, "ModelInverted", firing, "It is.", "v1")


def spans(lifecycle):
    return [(alert.started_at, alert.resolved_at) for alert in lifecycle.all()]


def restarted(lifecycle, **settings):
    return Lifecycle(Alerts(**settings), json.loads(json.dumps([vars(alert) for alert in lifecycle.all()])))


def fired(lineage=LIVE, **settings):
    lifecycle = Lifecycle(Alerts(**settings))
    lifecycle.take(inverted(1), lineage)
    return lifecycle


def test_each_alert_has_a_setting_and_one_detector():
    assert sorted(ALERTS) == sorted(get_args(AlertName))
    detected = [name for detector in DETECTORS for name in detector.names]
    assert sorted(detected) == sorted(ALERTS)
    assert {ALERTS[name].kind for alert in ALERTS.values() for name in alert.explains} == {"performance"}


def test_an_incident_fires_once_and_resolves_once_across_restarts():
    lifecycle = Lifecycle(Alerts())
    for time, firing in enumerate([False, True, True, False, False, True]):
        lifecycle.take(inverted(time, firing), LIVE)
        lifecycle = restarted(lifecycle)
    assert spans(lifecycle) == [(1, 3), (5, None)]


def test_a_shadow_does_not_page_until_it_is_promoted():
    lifecycle = fired(SHADOW)
    assert lifecycle.all()[0].severity == "ticket"
    assert lifecycle.follow(LIVE, 2)
    assert lifecycle.all()[0].severity == "page"
    assert fired(Lineage(), shadow_models=["v1"]).all()[0].severity == "ticket"


def test_a_retired_model_has_no_open_alert():
    lifecycle = fired()
    lifecycle.follow(RETIRED, 9)
    assert not lifecycle.take(inverted(10), RETIRED)
    assert spans(lifecycle) == [(1, 7)]


def test_an_alert_can_be_regraded_or_turned_off():
    assert fired(severity={"modelinverted": "ticket"}).all()[0].severity == "ticket"
    off = yaml.safe_load("severity: {ModelInverted: off}")
    assert fired(**off).all() == []
    lifecycle = restarted(fired(), **off)
    lifecycle.follow(LIVE, 4)
    assert spans(lifecycle) == [(1, 4)]


def test_only_the_newest_resolved_alerts_are_kept():
    lifecycle = fired()
    for time in range(2, 2 * KEPT_RESOLVED + 22):
        lifecycle.take(Finding(time, "DataGap", time % 2 == 0), LIVE)
    assert spans(lifecycle)[:2] == [(1, None), (22, 23)]
    assert len(lifecycle.all()) == KEPT_RESOLVED + 1


def test_the_runbook_can_be_anywhere():
    assert fired(runbook_url="https://wiki.example/rb").all()[0].summary.endswith("example/rb#modelinverted")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"severity": {"RecalDrop": "page"}}, "there is no alert `RecalDrop`"),
        ({"baseline": {"start": "2026-02-01", "end": "2026-01-01"}}, "swap them"),
        ({"baseline": 28}, "one of the units"),
    ],
)
def test_a_mistake_gets_one_message(settings, message):
    with pytest.raises(ValidationError, match=message) as raised:
        Alerts(**settings)
    assert raised.value.error_count() == 1

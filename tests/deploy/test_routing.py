"""The shipped routes and inhibitions, in a real Alertmanager."""

import json
from contextlib import closing
from http.client import HTTPConnection

from deploy.rules import ALL_ALERTS
from monitor.alerts.catalogue import ALERTS
from tests.support.prometheus import alertmanager, eventually

PERFORMANCE = {name for name, alert in ALERTS.items() if alert.kind == "performance"}


def send(server, job, names, **labels):
    alerts = [
        {"labels": {"alertname": name, "job": job, "severity": ALL_ALERTS[name].severity, **labels}}
        for name in names
    ]
    with closing(HTTPConnection(server.address)) as connection:
        connection.request("POST", "/api/v2/alerts", json.dumps(alerts), {"Content-Type": "application/json"})
        assert connection.getresponse().status == 200


def test_a_data_alert_silences_just_what_it_explains_in_its_own_monitor(tmp_path):
    causes = ALL_ALERTS.keys() - PERFORMANCE
    due = {
        (cause, name) for cause in causes for name in {cause, *PERFORMANCE} - {*ALL_ALERTS[cause].explains}
    }
    due |= {("demoted", name) for name in ("RejectsHigh", *PERFORMANCE)}
    with alertmanager(tmp_path / "alertmanager") as (server, webhook):
        for cause in causes:  # each in a monitor named after it
            send(server, cause, [cause, *PERFORMANCE])
        send(server, "demoted", ["RejectsHigh"], severity="ticket")
        send(server, "demoted", PERFORMANCE)

        def told():
            return {(it["labels"]["job"], it["labels"]["alertname"]) for it in webhook.alerts}

        eventually(lambda: told() >= due, 20)
    assert told() == due
    assert ("ScoresStopped", "FlagRateShift") not in due and ("LabelsStopped", "FlagRateShift") in due
    assert all(alert["receiver"] == alert["labels"]["severity"] for alert in webhook.alerts)

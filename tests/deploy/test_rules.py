"""The shipped rules under `promtool test rules`. A sample is a minute; `stale` is a failed scrape."""

import pytest
import yaml

from deploy.rules import ALL_ALERTS
from monitor.alerts.catalogue import ALERTS
from tests.support.prometheus import DEPLOY, promtool, shipped

A, B = 'job="fraud-monitor", instance="a"', 'job="fraud-monitor", instance="b"'
UP = {f"up{{{A}}}": "1x60", f"fraud_monitor_ready{{{A}}}": "1x60"}
GIB = 2**30


def expected(name, labels, dashboard, summary=None):
    alert = ALL_ALERTS[name]
    return {
        "exp_labels": {"kind": alert.kind, "severity": alert.severity, **labels},
        "exp_annotations": {
            "summary": summary or alert.meaning,
            "description": alert.meaning,
            "dashboard_url": f"http://localhost:3000/d/{dashboard}",
            "runbook_url": f"docs/runbook.md#{name.lower()}",
        },
    }


def case(name, series, by_minute):
    return {
        "interval": "1m",
        "input_series": [{"series": selector, "values": values} for selector, values in series.items()],
        "alert_rule_test": [
            {"alertname": name, "eval_time": f"{minute}m", "exp_alerts": [alert] if alert else []}
            for minute, alert in by_minute.items()
        ],
    }


def handed_on(name):
    """It fires, is reworded, lasts through 20 minutes with no monitor and a new address, and resolves."""
    alert = ALERTS[name]
    labels = {"job": "fraud-monitor", "model": 'v"2&', "segment": "country=IT", "subject": "labels"}
    own = f'name="{name}", kind="{alert.kind}", severity="{alert.severity}", model="v\\"2&", '
    own += 'segment="country=IT", subject="labels"'
    chosen = "var-job=fraud-monitor&var-model=v%222%26&var-segment=country%3DIT"
    dashboard = (
        "fraud-pipeline?var-job=fraud-monitor" if alert.kind == "data" else f"fraud-performance?{chosen}"
    )
    if name == "ThresholdStale":
        dashboard = f"fraud-threshold?{chosen}"
    series = {
        f"up{{{A}}}": "1x4 0 stale",
        f"fraud_monitor_ready{{{A}}}": "1x4 stale",
        f"fraud_monitor_alert{{{A}, {own}}}": "_ _ 1 1 1 stale",
        f'fraud_monitor_alert_info{{{A}, {own}, summary="First."}}': "_ _ 1 stale",
        f'fraud_monitor_alert_info{{{A}, {own}, summary="{{{{ Second }}}}"}}': "_ _ _ 1 1 stale",
        f"up{{{B}}}": "_x24 1x5",
        f"fraud_monitor_ready{{{B}}}": "_x24 0 1x4",
        f"fraud_monitor_alert{{{B}, {own}}}": "_x25 1 1 stale",
    }
    first, second, held = (
        expected(name, labels, dashboard, text) for text in ("First.", "{{ Second }}", None)
    )
    return case(name, series, {1: None, 2: first, 4: second, 5: held, 23: held, 24: held, 26: held, 27: None})


def watched(name, series, firing, quiet):
    alert = expected(name, {"job": "fraud-monitor"}, "fraud-pipeline?var-job=fraud-monitor")
    return case(name, series, dict.fromkeys(firing, alert) | dict.fromkeys(quiet))


def disk(free, size, ledger):
    figures = {"disk_free": free, "disk_size": f"{size}x20", "ledger": f"{ledger}x20"}
    return UP | {f"fraud_monitor_{name}_bytes{{{A}}}": values for name, values in figures.items()}


CASES = [
    *map(handed_on, ALERTS),
    watched(  # a restart of a minute is forgiven; a longer outage is not
        "MonitorDown",
        {f"up{{{A}}}": "1 1 0 1 1 0 0 0 0 1", f"fraud_monitor_ready{{{A}}}": "1 1 stale 1 1 stale _ _ _ 1"},
        firing=[7, 8],
        quiet=[1, 2, 3, 6, 9],
    ),
    watched(  # the target itself is gone
        "MonitorDown", {f"up{{{A}}}": "1 stale", f"fraud_monitor_ready{{{A}}}": "1 stale"}, [3, 30], [0, 2]
    ),
    case("MonitorDown", {}, {3: expected("MonitorDown", {}, "fraud-pipeline?var-job=")}),
    watched(
        "MonitorRestarting",
        UP | {f"process_start_time_seconds{{{A}}}": "1 1 2 2 3 3 4 4 5x52"},
        firing=[9, 30],
        quiet=[7, 40],
    ),
    watched(
        "SnapshotStale", UP | {f"fraud_monitor_snapshot_age_seconds{{{A}}}": "0+60x9 1"}, [7, 9], [5, 6, 10]
    ),
    watched("DiskLow", disk(f"{20 * GIB} {9 * GIB}x9 {20 * GIB}", 100 * GIB, 80 * GIB), [6, 10], [0, 5, 11]),
    watched("DiskLow", disk(f"{50 * GIB}x20", 1000 * GIB, GIB), [], [10]),
]


def test_each_rule_fires_holds_and_resolves(tmp_path):
    files = [str(DEPLOY / "prometheus" / name) for name in shipped("prometheus/prometheus.yml")["rule_files"]]
    order = ["fraud-monitor-links", "fraud-monitor"]
    suite = {"rule_files": files, "group_eval_order": order, "evaluation_interval": "1m", "tests": CASES}
    (tmp_path / "suite.yml").write_text(yaml.safe_dump(suite))
    assert "SUCCESS" in promtool("test", "rules", tmp_path / "suite.yml")


@pytest.mark.parametrize("fires", [True, False])
def test_the_cases_cover_every_rule(fires):
    [group] = shipped("prometheus/rules.yml")["groups"]
    checks = [check for it in CASES for check in it["alert_rule_test"] if bool(check["exp_alerts"]) == fires]
    assert {check["alertname"] for check in checks} == {rule["alert"] for rule in group["rules"]}


def test_the_scrape_config_and_the_rules_load():
    checked = promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")
    assert f"{len(ALL_ALERTS)} rules found" in checked

"""Apache Kafka, `run`, Prometheus and Alertmanager, through to a webhook."""

import itertools
import json
import time
from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from monitor.simulator.events import daily_events
from monitor.simulator.files import json_lines
from monitor.simulator.scenarios import scenario, settings_for
from tests.support.prometheus import alertmanager, eventually, prometheus, promtool
from tests.support.running import Running, firing

TOKEN = "open-sesame"


@contextmanager
def stack(folder, broker, settings):
    scores, labels = broker.new_topic("scores", 2), broker.new_topic("labels")
    settings = settings | {
        "kafka": {"bootstrap_servers": [broker.address]},
        "scores": {"threshold": 0.5, "topic": scores},
        "labels": {"maturity": "2d", "feeds": [{"topic": labels}]},
    }
    token = settings.get("http", {}).get("token")
    with (
        Running(folder / "monitor", settings) as monitor,
        alertmanager(folder / "alertmanager") as (manager, webhook),
        prometheus(folder / "prometheus", monitor.url, manager, token) as server,
    ):
        yield monitor, server, webhook, scores, labels


def exact_figures(scores, labels):
    """Of the last day, on the labels so far, from the messages alone."""
    scores, labels = ([json.loads(line) for line in lines] for lines in (scores, labels))
    verdicts = {it["transaction_id"]: it["is_fraud"] for it in sorted(labels, key=lambda it: it["timestamp"])}
    times = np.array([it["timestamp"].removesuffix("Z") for it in (*scores, *labels)], "datetime64[us]")
    rows = list(itertools.compress(scores, times > times.max() - np.timedelta64(1, "D")))
    fraud, score = (
        [verdicts.get(it["transaction_id"], False) for it in rows],
        np.array([it["score"] for it in rows]),
    )
    counts = confusion_matrix(fraud, score >= 0.5).ravel().tolist()
    names = ("true_negatives", "false_positives", "false_negatives", "true_positives")
    return {
        **dict(zip(names, counts, strict=True)),
        "transactions": len(rows),
        "auc": roc_auc_score(fraud, score),
    }


def test_a_drift_pages_once_through_a_crash_and_resolves(tmp_path, broker):
    stream = scenario("inverted", days=17, per_day=2000, fraud_rate=0.03, change_day=14, recovery_day=15)
    days = [(json_lines(day.scores), json_lines(day.labels)) for day in daily_events(stream)]
    settings = settings_for(stream) | {"alerts": {"baseline": "7d"}}
    with stack(tmp_path, broker, settings) as (monitor, server, webhook, *topics):

        def send(part):
            lines = [[line for day in part for line in day[side]] for side in (0, 1)]
            for topic, messages in zip(topics, lines, strict=True):
                broker.produce(topic, messages)
            return lines

        def scraped(name):
            return server.value(f'fraud_monitor_{name}{{window="1d", view="observed", segment="all"}}')

        exact = exact_figures(*send(days[:14]))
        eventually(lambda: {name: scraped(name) for name in exact} == pytest.approx(exact, abs=1e-4))
        assert promtool("check", "metrics", input=monitor.get("/metrics").encode()) == ""
        assert not webhook.told("FlagRateShift")

        send(days[14:15])
        [page] = eventually(lambda: webhook.told("FlagRateShift"))
        [raised] = [alert for alert in monitor.snapshot()["alerts"] if alert["name"] == "FlagRateShift"]
        assert (page["receiver"], page["annotations"]["summary"]) == ("page", raised["summary"])
        assert (
            "3000/d/fraud-performance?var-job=fraud-monitor&var-model=v1&"
            in page["annotations"]["dashboard_url"]
        )

        webhook.alerts = [page]  # Prometheus may have found the monitor down before its first start
        monitor.kill()
        assert eventually(lambda: webhook.told("MonitorDown"))[0]["receiver"] == "page"
        monitor.start()
        eventually(lambda: webhook.told("MonitorDown", "resolved"))
        assert "FlagRateShift" in firing(monitor.snapshot())
        assert not webhook.told("FlagRateShift", "resolved")

        send(days[15:])
        [resolved] = eventually(lambda: webhook.told("FlagRateShift", "resolved"))
        assert webhook.told("FlagRateShift") == [page]
        assert resolved["startsAt"] == page["startsAt"]


def test_stopping_the_broker_pages(tmp_path, broker):
    settings = {"http": {"token": TOKEN}, "alerts": {"scores_silence": "10s"}}
    with stack(tmp_path, broker, settings) as (_, server, webhook, scores, _):

        def flowing():
            broker.produce(
                scores, [{"transaction_id": time.time_ns(), "timestamp": time.time(), "score": 0.1}]
            )
            return server.value("fraud_monitor_scores_total") and not server.series("fraud_monitor_alert")

        eventually(flowing)
        assert server.value("fraud_monitor_source_up") == 1
        webhook.alerts = []
        broker.stop()
        try:
            assert eventually(lambda: webhook.told("ScoresStopped"))[0]["receiver"] == "page"
            eventually(lambda: server.value("fraud_monitor_source_up") == 0)
            assert server.value("fraud_monitor_ready") == 1
        finally:
            broker.start()

"""A real Prometheus and Alertmanager on loopback, with the shipped configs made impatient."""

import json
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode

import yaml

from tests.support.programs import free_port, program

DEPLOY = Path(__file__).parents[2] / "deploy"


def promtool(*arguments, **options):
    done = subprocess.run([program("promtool"), *map(str, arguments)], capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return (done.stdout + done.stderr).decode()


def eventually(find, seconds=90):
    """The first thing found that is not empty."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := find():
                return found
        time.sleep(0.1)
    raise AssertionError(f"Nothing was found in {seconds} seconds")


def shipped(name):
    return yaml.safe_load((DEPLOY / name).read_text())


class Server:
    def __init__(self, address):
        self.address = address

    def get(self, path, **parameters):
        with closing(HTTPConnection(self.address, timeout=30)) as connection:
            connection.request("GET", f"{path}?{urlencode(parameters)}")
            response = connection.getresponse()
            return response.status, response.read()


class Prometheus(Server):
    def api(self, path, **parameters):
        answer = json.loads(self.get(f"/api/v1/{path}", **parameters)[1])
        assert answer["status"] == "success", (answer, parameters)
        return answer["data"]

    def series(self, query, **parameters):
        return self.api("query_range" if "step" in parameters else "query", query=query, **parameters)[
            "result"
        ]

    def value(self, query, **parameters):
        """Of the one series that there is; None if there is none."""
        found = self.series(query, **parameters)
        assert len(found) <= 1, found
        return float(found[0]["value"][1]) if found else None


@contextmanager
def _served(kind, command, config, folder):
    (folder / "config.yml").write_text(yaml.safe_dump(config))
    server = kind(f"127.0.0.1:{free_port()}")
    command = [*command, "--config.file=config.yml", f"--web.listen-address={server.address}"]
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stderr=log) as process:
        try:
            eventually(lambda: process.poll() is not None or server.get("/-/ready")[0] == 200)
            assert process.poll() is None, (folder / "log").read_text()
            yield server
        finally:
            process.kill()


def prometheus(folder, monitor_url=None, alertmanager=None, token=None, backfill=None):
    folder.mkdir()
    if backfill:
        promtool(
            "tsdb",
            "create-blocks-from",
            "openmetrics",
            "--max-block-duration=486h",
            backfill,
            folder / "data",
        )
    config = shipped("prometheus/prometheus.yml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "500ms"}
    [job], [alerting] = config["scrape_configs"], config["alerting"]["alertmanagers"]
    job["static_configs"] = [{"targets": [monitor_url.removeprefix("http://")] if monitor_url else []}]
    if token:
        job["authorization"] = {"credentials": token}
    alerting["static_configs"] = [{"targets": [alertmanager.address] if alertmanager else []}]
    for name in config["rule_files"]:
        rules = shipped(f"prometheus/{name}")
        for rule in rules["groups"][0]["rules"]:
            if "for" in rule:
                rule["for"] = "2s"
        (folder / name).write_text(yaml.safe_dump(rules))
    flags = ["--storage.tsdb.path=data", "--storage.tsdb.retention.time=20y", "--rules.alert.resend-delay=5s"]
    return _served(Prometheus, [program("prometheus"), *flags], config, folder)


class Webhook(HTTPServer):
    """Keeps each alert that it is sent, with its receiver's name added."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Receiver)
        self.alerts = []

    def told(self, name, status="firing"):
        return [it for it in self.alerts if (it["labels"]["alertname"], it["status"]) == (name, status)]


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.alerts += [{**alert, "receiver": notice["receiver"]} for alert in notice["alerts"]]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def alertmanager(folder):
    """Yields the server, and the webhook that stands behind each of its receivers."""
    folder.mkdir()
    command = [
        program("prometheus-alertmanager", "alertmanager"),
        "--storage.path=data",
        "--cluster.listen-address=",
    ]
    config = shipped("alertmanager/alertmanager.yml")
    for route in (config["route"], *config["route"]["routes"]):
        route.update(group_wait="1s", group_interval="1s")
    with Webhook() as webhook:
        hook = {"url": f"http://127.0.0.1:{webhook.server_port}"}
        config["receivers"] = [{"name": it["name"], "webhook_configs": [hook]} for it in config["receivers"]]
        threading.Thread(target=webhook.serve_forever, args=(0.05,), daemon=True).start()
        try:
            with _served(Server, command, config, folder) as server:
                yield server, webhook
        finally:
            webhook.shutdown()

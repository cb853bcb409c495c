"""The installed `fraud-monitor run`, as a process on a free loopback port.

with Running(tmp_path, settings) as monitor:
    snapshot = monitor.until_read(messages=1000)
"""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from tests.support.programs import free_port

COMMAND = Path(sys.executable).with_name("fraud-monitor")


def messages_read(snapshot):
    """Every message read is in exactly one count."""
    return sum(count for name, count in snapshot["counts"].items() if name != "unmatched_labels")


def firing(snapshot):
    return {alert["name"] for alert in snapshot["alerts"] if alert["resolved_at"] is None}


class Running:
    """Its config, log and state are in `directory`. It keeps its port and state from `kill` to `start`."""

    def __init__(self, directory, settings, under=()):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        http = {"port": free_port(), **settings.get("http", {})}
        self.url = f"http://127.0.0.1:{http['port']}"
        self.config = self.directory / "config.yaml"
        self.config.write_text(yaml.safe_dump({**settings, "http": http}))
        self.process = None
        self._log = self.directory / "run.log"
        self._under = under  # a program that runs the command, such as prlimit

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self._log.open("a") as log:
            command = [*self._under, COMMAND, "run", "-c", self.config.name]
            self.process = subprocess.Popen(command, cwd=self.directory, stdout=log, stderr=log)

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path):
        """Raises OSError while nothing listens, and for an error status."""
        with urllib.request.urlopen(self.url + path, timeout=30) as reply:
            return reply.read().decode()

    def snapshot(self):
        return json.loads(self.get("/snapshot"))

    def until(self, condition, seconds=120, pause=0.1):
        """Returns the first snapshot that meets the condition."""
        deadline, snapshot = time.monotonic() + seconds, {}
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, HTTPException):
                if condition(snapshot := self.snapshot()):
                    return snapshot
            time.sleep(pause)
        last = {key: snapshot.get(key) for key in ("as_of", "counts", "alerts")}
        raise AssertionError(f"Gave up; exit status {self.process.poll()}; {last}\n{self.log[-3000:]}")

    def until_serving(self):
        """Returns the moment, by `time.monotonic`, when the imports are done and the state is open."""
        while True:
            assert self.process.poll() is None, self.log
            with suppress(OSError), socket.create_connection(("127.0.0.1", urlsplit(self.url).port)):
                return time.monotonic()
            time.sleep(0.01)

    def until_read(self, messages, **patience):
        return self.until(lambda snapshot: messages_read(snapshot) >= messages, **patience)

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1000

"""A simulated stream sent through Kafka to `run`, and held to what `replay` makes of the same events."""

import json
import math
import random
import subprocess
import time
from contextlib import suppress

import yaml

from monitor.simulator.events import daily_events
from monitor.simulator.files import json_lines
from monitor.simulator.scenarios import settings_for
from monitor.simulator.stream import Change, Stream
from monitor.times import DAY
from tests.support.running import COMMAND, messages_read

# Short delays, so that three weeks hold a baseline, mature windows, and alerts that fire and resolve.
STREAM = Stream(
    days=24,
    per_day=1500,
    fraud_rate=0.04,
    missed_delay=DAY,
    maturity=4 * DAY,
    change=Change(inverted=True),
    change_day=15,
    recovery_day=18,
)
WALL_CLOCK_ALERTS = {"ScoresStopped", "ConsumerLagging"}


def outcome(snapshot):
    """All that must not depend on how the events were delivered, by a name for each."""
    found = {"as_of": snapshot["as_of"]}
    for window in snapshot["windows"]:
        name = "/".join(str(window[key]) for key in ("window", "view", "model", "segment"))
        found[f"{name}/transactions"] = window["transactions"]
        for key, figure in window["metrics"].items():
            found |= {f"{name}/{key}/{part}": number for part, number in figure.items()}
    for alert in snapshot["alerts"]:
        if alert["name"] not in WALL_CLOCK_ALERTS:
            name = "/".join(str(alert[key]) for key in ("name", "model", "segment", "started_at"))
            found[f"alert/{name}"] = alert["resolved_at"]
    return found


def differences(snapshot, expected):
    def same(one, other):
        numbers = isinstance(one, float) and isinstance(other, float)
        return math.isclose(one, other, rel_tol=1e-9) if numbers else one == other

    got, wanted = outcome(snapshot), outcome(expected)
    pairs = [(name, got.get(name, "absent"), wanted.get(name, "absent")) for name in wanted | got]
    return [(name, one, other) for name, one, other in pairs if not same(one, other)]


class Rehearsal:
    def __init__(self, folder, stream=STREAM):
        self.stream, self.folder = stream, folder
        self.days = [(json_lines(day.scores), json_lines(day.labels)) for day in daily_events(stream)]
        self.scores, self.labels = ([line for day in self.days for line in day[side]] for side in (0, 1))
        self.settings = settings_for(stream) | {"alerts": {"baseline": "7d"}}
        (folder / "replay.yaml").write_text(yaml.safe_dump(self.settings))
        newest = max(json.loads(lines[-1])["timestamp"] for lines in (self.scores, self.labels))
        self.expected = self.replay(self.scores, self.labels, "--until", newest)

    def replay(self, scores, labels, *options):
        for name, lines in (("scores.jsonl", scores), ("labels.jsonl", labels)):
            (self.folder / name).write_bytes(b"\n".join(lines))
        command = [COMMAND, "replay", "scores.jsonl", "labels.jsonl", "-c", "replay.yaml", "--json", *options]
        return json.loads(subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout)

    def on_topics(self, broker, score_partitions=3, label_partitions=2, configs=None):
        """Makes two empty topics. Returns settings for them, and their names."""
        scores = broker.new_topic("scores", score_partitions, configs)
        labels = broker.new_topic("labels", label_partitions, configs)
        settings = self.settings | {
            "kafka": {"bootstrap_servers": [broker.address]},
            "scores": self.settings["scores"] | {"topic": scores},
            "labels": self.settings["labels"] | {"feeds": [{"topic": labels}]},
        }
        return settings, scores, labels

    def assert_undisturbed(self, monitor, **other_counts):
        """Waits for the whole stream. Segments may be refreshed a little after the totals."""
        counts = self.expected["counts"] | other_counts
        monitor.until_read(messages_read({"counts": counts}))
        with suppress(AssertionError):
            monitor.until(lambda snapshot: not differences(snapshot, self.expected), seconds=20, pause=0.5)
        snapshot = monitor.snapshot()
        assert snapshot["counts"] == counts, (snapshot["counts"], counts)
        different = differences(snapshot, self.expected)
        assert not different, f"{len(different)} differ, as (name, run, replay): {different[-8:]}"

    def kill_repeatedly(self, broker, monitor, scores_topic, labels_topic, kills, seed):
        """Each life finds more events waiting, and is killed while starting, storing or just after.

        Returns how many kills came before the life had shown all its events. Leaves the monitor running.
        """
        chance, sent, cut_short, busy_seconds = random.Random(seed), 0, 0, None
        events = sorted(
            (json.loads(line)["timestamp"], topic, line)
            for topic, lines in ((scores_topic, self.scores), (labels_topic, self.labels))
            for line in lines
        )
        for life in range(kills + 1):
            part = events[sent : (sent := len(events) * (life + 1) // (kills + 1))]
            for topic in (scores_topic, labels_topic):
                broker.produce(topic, [line for _, to, line in part if to == topic])
            monitor.start()
            if life == kills:
                return cut_short
            if life % 5 == 4:
                time.sleep(chance.uniform(0, busy_seconds + 1))
            else:
                began = monitor.until_serving()
                if life % 20 == 0:
                    monitor.until_read(sent, pause=0.02)
                    busy_seconds = time.monotonic() - began
                else:
                    time.sleep(chance.uniform(0, 1.2 * busy_seconds))
            shown = 0
            with suppress(OSError):
                shown = messages_read(monitor.snapshot())
            cut_short += shown < sent
            assert monitor.process.poll() is None, monitor.log
            monitor.kill()
        return cut_short

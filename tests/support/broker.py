"""A real Apache Kafka on loopback, for tests and benchmarks.

with Broker() as broker:
    topic = broker.new_topic("scores", partitions=3)
    broker.produce(topic, [{"transaction_id": 1, "timestamp": 1767225600, "score": 0.5}])
"""

import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import KafkaError, TopicAlreadyExistsError

from tests.support.programs import free_port, unavailable

JARS = Path(os.environ.get("KAFKA_JARS", "~/.cache/fraud-monitor/kafka")).expanduser()
LARGEST_MESSAGE = 64 * 2**20

_QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto"]
_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "message.max.bytes": LARGEST_MESSAGE,
    "log.retention.ms": -1,
    "log.cleaner.dedupe.buffer.size": 2**21,
    "log.cleaner.backoff.ms": 500,
    "log.index.size.max.bytes": 2**20,
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    # The controller lets a restarted broker back in only when its old session has ended.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
}


def why_no_broker():
    if shutil.which("java") is None:
        return "Apache Kafka needs Java 17, and `java` is not on PATH"
    if not any(JARS.glob("kafka_2.13-*.jar")):
        fetch = f"mvn -f tests/broker/pom.xml dependency:copy-dependencies -DoutputDirectory={JARS}"
        return f"Apache Kafka is not in {JARS}; fetch it with `{fetch}`"
    return None


def require_broker():
    if reason := why_no_broker():
        unavailable(reason)


class Broker:
    """Keeps its ports and its data from `stop` to `start`; `close` deletes the data.

    `listeners` adds listeners by name and protocol, such as {"MUTUAL": "SSL"}.
    """

    def __init__(self, settings=None, listeners=None, heap_mb=512):
        self.directory = Path(tempfile.mkdtemp(prefix="kafka-"))
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in protocols}
        self.address = self.addresses["PLAINTEXT"]
        settings = {
            **_SETTINGS,
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.quorum.bootstrap.servers": self.addresses["CONTROLLER"],
            "log.dirs": self.directory / "data",
            **(settings or {}),
        }
        self._properties = self.directory / "server.properties"
        self._properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        self._java = ["java", f"-Xmx{heap_mb}m", *_QUICK_START, quiet, "-cp", f"{JARS}/*"]
        self._process = None
        self._topic_numbers = itertools.count(1)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def start(self):
        """Returns when the broker answers. Does nothing to one that is running."""
        if self._process is not None:
            return
        log = self.directory / "broker.log"
        with log.open("a") as output:
            if not (self.directory / "data").exists():
                arguments = ["format", "--standalone", "-t", "fraud-monitor-test-00A", "-c", self._properties]
                subprocess.run(
                    [*self._java, "kafka.tools.StorageTool", *arguments], stdout=output, check=True
                )
            self._process = subprocess.Popen(
                [*self._java, "kafka.Kafka", self._properties], stdout=output, stderr=output
            )
        host, port = self.address.split(":")
        deadline = time.monotonic() + 240
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, KafkaError), socket.create_connection((host, port)), self.admin():
                return
            time.sleep(0.2)
        raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")

    def stop(self):
        """Kills the broker, as a crash would."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.address))

    def producer(self, **settings):
        defaults = {"linger_ms": 20, "batch_size": 2**18, "max_request_size": LARGEST_MESSAGE}
        return closing(KafkaProducer(bootstrap_servers=self.address, **defaults | settings))

    def new_topic(self, prefix, partitions=1, configs=None):
        """Makes a topic that no other test uses, and returns its name."""
        return self.create_topic(f"{prefix}-{next(self._topic_numbers)}", partitions, configs)

    def create_topic(self, name, partitions=1, configs=None):
        topic = {"num_partitions": partitions, "replication_factor": 1, "configs": configs or {}}
        with self.admin() as admin:
            for _ in range(100):
                with suppress(TopicAlreadyExistsError):  # its deletion may be under way
                    admin.create_topics({name: topic}, wait_for_metadata=True)
                    return name
                time.sleep(0.1)
        raise RuntimeError(f"The topic {name} exists already")

    def delete_topic(self, name):
        with self.admin() as admin:
            admin.delete_topics([name])

    def produce(self, topic, messages, partition=None, **settings):
        """Sends dicts as JSON, and bytes or None as they are, to each partition in turn or to one."""
        with self.producer(**settings) as producer:
            partitions = sorted(producer.partitions_for(topic)) if partition is None else [partition]
            sent = [
                producer.send(
                    topic, as_bytes(message), key=b"" if message is None else None, partition=number
                )
                for message, number in zip(messages, itertools.cycle(partitions))
            ]
            producer.flush()
            for delivery in sent:
                delivery.get()


def as_bytes(message):
    return json.dumps(message).encode() if isinstance(message, dict) else message


@pytest.fixture(scope="session")
def broker():
    """Shared by all tests: one that stops it must start it again."""
    require_broker()
    with Broker() as running:
        yield running

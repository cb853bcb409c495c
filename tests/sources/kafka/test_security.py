"""TLS, mutual TLS, SASL and access lists on a real broker, set up rightly and wrongly."""

import logging
import subprocess

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from monitor.errors import UserError
from tests.support.broker import Broker, require_broker
from tests.support.reading import Reader, kafka_settings, score

PASSWORD = "correct-horse"
PLAIN_USERS = (
    "org.apache.kafka.common.security.plain.PlainLoginModule required "
    f'user_monitor="{PASSWORD}" user_stranger="{PASSWORD}";'
)
SCRAM_USERS = "org.apache.kafka.common.security.scram.ScramLoginModule required;"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """An authority, a broker and a client that it signed, and a client that nobody did."""
    folder = tmp_path_factory.mktemp("keys")
    new = "openssl req -x509 -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:false"
    for name, options in {
        "ca": "-noenc -addext keyUsage=keyCertSign",
        "broker": f"-noenc {signed} -addext subjectAltName=IP:127.0.0.1",
        "client": f"-passout pass:{PASSWORD} {signed}",
        "unsigned": "-noenc",
    }.items():
        command = f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    (folder / "store.pem").write_text(
        (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    )
    return folder


@pytest.fixture(scope="module")
def guarded(keys):
    require_broker()
    listeners = {"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"}
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "store.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ca.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": PLAIN_USERS,
        "listener.name.login.scram-sha-256.sasl.jaas.config": SCRAM_USERS,
        "listener.name.login.scram-sha-512.sasl.jaas.config": SCRAM_USERS,
        "listener.name.clear.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.clear.plain.sasl.jaas.config": PLAIN_USERS,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:CN=client",
    }
    with Broker(settings, listeners) as broker, broker.admin() as admin:
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            admin.alter_user_scram_credentials([UserScramCredentialUpsertion("monitor", mechanism, PASSWORD)])
        for topic in ("scores", "labels"):  # the least that the monitor needs: no right to any group
            resource = ResourcePattern(ResourceType.TOPIC, topic)
            admin.create_acls(
                [ACL("User:monitor", "*", ACLOperation.READ, ACLPermissionType.ALLOW, resource)]
            )
            broker.create_topic(topic)
        broker.produce("scores", [score(1)])
        yield broker


@pytest.fixture
def reader(guarded, keys):
    def connected(listener, tls=None, sasl=None, host="127.0.0.1"):
        if isinstance(tls, dict):
            tls = {name: keys / value if name.endswith("file") else value for name, value in tls.items()}
        address = guarded.addresses[listener].replace("127.0.0.1", host)
        return Reader(kafka_settings(address, "scores", "labels", kafka={"tls": tls, "sasl": sasl}))

    return connected


TRUST = {"ca_file": "ca.pem"}
CLIENT = {**TRUST, "certificate_file": "client.pem", "key_file": "client.key", "key_password": PASSWORD}


def login(mechanism="PLAIN", username="monitor", password=PASSWORD):
    return {"mechanism": mechanism, "username": username, "password": password}


@pytest.mark.parametrize(
    "how",
    [
        ("TLS", TRUST),
        ("MUTUAL", CLIENT),
        ("LOGIN", TRUST, login("PLAIN")),
        ("LOGIN", TRUST, login("SCRAM-SHA-256")),
        ("LOGIN", TRUST, login("SCRAM-SHA-512")),
        ("CLEAR", False, login()),
    ],
)
def test_reads(reader, how):
    with reader(*how) as reading:
        assert reading.until_read(1).numbers() == [1]


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (("LOGIN", TRUST, login(password="hunter2")), "refused the user name or password"),
        (("LOGIN", TRUST, login("SCRAM-SHA-512", password="hunter2")), "refused the user name or password"),
        (("CLEAR", False, login("SCRAM-SHA-512")), "does not offer that SASL mechanism"),
        (("PLAINTEXT", False, login()), "takes no SASL"),
        (("LOGIN", TRUST, login(username="stranger")), "does not let us read the topic"),
        (("TLS", True), "certificate of Kafka .* is not trusted"),
        (("TLS", TRUST, None, "localhost"), "not trusted: Hostname mismatch"),
        (("TLS", {"ca_file": "absent.pem"}), "Cannot load kafka.tls.ca_file"),
        (("MUTUAL", CLIENT | {"key_password": "hunter2"}), "check key_file and key_password"),
    ],
)
def test_a_mistake_ends_the_run_and_no_password_is_shown(reader, how, words, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(UserError, match=words) as mistake, reader(*how) as reading:
        reading.until_read(1)
    assert not any(secret in str(mistake.value) + caplog.text for secret in ("hunter2", PASSWORD))


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (("TLS",), "kafka.tls"),
        (("CLEAR",), "kafka.sasl"),
        (("CLEAR", None, login()), "kafka.tls: false"),
        (("MUTUAL", TRUST), "client certificate"),
        (
            ("MUTUAL", {**TRUST, "certificate_file": "unsigned.pem", "key_file": "unsigned.key"}),
            "client cert",
        ),
    ],
)
def test_a_broker_that_may_just_hang_up_is_explained_too(reader, how, words):
    with reader(*how) as reading:
        try:
            said = reading.until(lambda: reading.source.reading().problem).source.reading().problem
        except UserError as error:
            said = str(error)
    assert words in said

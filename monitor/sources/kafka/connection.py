"""The config's Kafka section, as kafka-python takes it."""

import ssl
from typing import Any

from monitor.config.kafka import Kafka, Tls
from monitor.errors import UserError


def client_settings(kafka: Kafka | None) -> dict[str, Any]:
    """Keyword arguments for any kafka-python client: consumer, producer or admin."""
    if kafka is None:
        raise UserError("The config names no broker. Add `kafka: {bootstrap_servers: [host:9092]}`.")
    tls = kafka.encryption
    settings: dict[str, Any] = {
        "bootstrap_servers": kafka.bootstrap_servers,
        "client_id": "fraud-monitor",
        "security_protocol": ("SASL_" if kafka.sasl else "") + ("SSL" if tls else "PLAINTEXT"),
    }
    if tls:
        settings["ssl_context"] = tls_context(tls, "kafka.tls")
    if kafka.sasl:
        settings["sasl_mechanism"] = kafka.sasl.mechanism
        settings["sasl_plain_username"] = kafka.sasl.username
        settings["sasl_plain_password"] = kafka.sasl.password.get_secret_value()
    return settings


def tls_context(tls: Tls, section: str) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
    except OSError as error:
        raise UserError(
            f"Cannot load {section}.ca_file, {tls.ca_file}: {error.strerror}. It must be a PEM file."
        ) from None
    if tls.certificate_file:
        # With no password at all, OpenSSL would prompt for one on the terminal.
        password = tls.key_password.get_secret_value() if tls.key_password else ""
        try:
            context.load_cert_chain(tls.certificate_file, tls.key_file, password)
        except OSError as error:
            raise UserError(
                f"Cannot load {section}.certificate_file, {tls.certificate_file}, with its key: "
                f"{error.strerror}. Both must be PEM files; check key_file and key_password."
            ) from None
    return context

"""Why Kafka cannot be read, in words that say what to mend."""

import logging
import time
from dataclasses import dataclass

from kafka import errors

from monitor.config.kafka import Kafka
from monitor.sources.kafka.seam import MissingTopicError

log = logging.getLogger(__name__)

_REMINDER_SECONDS = 600


@dataclass(frozen=True)
class Failure:
    text: str
    mistake: bool  # waiting will not mend it


def explain(error: Exception, kafka: Kafka) -> Failure:
    broker = f"Kafka at {', '.join(kafka.bootstrap_servers)}"
    detail = str(error).split(": ", 1)[-1] or type(error).__name__
    match error:
        case MissingTopicError():
            text = f"{broker} has no topic `{error}`. Create it, or mend scores.topic or labels.feeds."
        case errors.TopicAuthorizationFailedError():
            topic = error.args[0] if isinstance(error.args[0], str) else ", ".join(error.args[0])
            text = f"{broker} does not let us read the topic `{topic}`. Grant Read on it to our user."
        case errors.SaslAuthenticationFailedError():
            text = f"{broker} refused the user name or password. Check kafka.sasl."
        case errors.UnsupportedSaslMechanismError():
            text = f"{broker} does not offer that SASL mechanism. Check kafka.sasl.mechanism."
        case errors.IllegalSaslStateError():
            text = f"{broker} takes no SASL on that port. Check the port, or remove kafka.sasl."
        case errors.InvalidReceiveError() if not kafka.encryption:
            text = (
                f"{broker} does not answer in plain Kafka. Check the port; if it is for TLS, set kafka.tls."
            )
        case errors.UnsupportedForMessageFormatError():
            text = f"{broker} holds messages in a format from before Kafka 0.11. Copy them to a new topic."
        case _ if "CERTIFICATE_VERIFY_FAILED" in detail:
            why = detail.split("verify failed: ")[-1].split(" (_ssl")[0].rstrip(".")
            text = f"The certificate of {broker} is not trusted: {why}. Check kafka.tls.ca_file and the host."
        case _ if "ALERT" in detail and ("CERTIFICATE" in detail or "UNKNOWN_CA" in detail):
            text = f"{broker} wants a client certificate that it trusts. Check kafka.tls.certificate_file."
        case _:
            return Failure(f"Cannot read from {broker}: {_passing(error, detail, kafka)}", mistake=False)
    return Failure(text, mistake=True)


def _passing(error: Exception, detail: str, kafka: Kafka) -> str:
    if isinstance(error, errors.CorruptRecordError):
        return "a batch of messages fails its checksum. Check the broker's disk and the network."
    if "Handshake failed" in detail:
        return "the TLS handshake failed. If that port has no TLS, set `kafka.tls: false`."
    if "hung up" in detail or "reset by peer" in detail or "Broken pipe" in detail:
        needs = "a client certificate (kafka.tls.certificate_file)" if kafka.encryption else "kafka.tls"
        return f"it hung up. It may be restarting, or need {needs}{'' if kafka.sasl else ' or kafka.sasl'}."
    if isinstance(error, errors.KafkaTimeoutError | errors.RequestTimedOutError):
        return "no answer in time. Check the port, the advertised listeners, and for leaderless partitions."
    detail = "the connection is refused" if "ECONNREFUSED" in detail else detail
    return f"{detail.rstrip('.')}. Check that it is up, and kafka.bootstrap_servers."


class Trouble:
    """A problem that may last: logged when it begins, now and then while it lasts, and when it ends."""

    def __init__(self, recovery: str) -> None:
        self.text: str | None = None
        self._recovery = recovery
        self._logged_at: dict[str, float] = {}

    def report(self, text: str) -> None:
        self.text, now = text, time.monotonic()
        if now - self._logged_at.get(text, -_REMINDER_SECONDS) >= _REMINDER_SECONDS:
            self._logged_at[text] = now
            log.warning("%s Trying again.", text)

    def clear(self) -> None:
        if self.text is not None:
            self.text, self._logged_at = None, {}
            log.info(self._recovery)

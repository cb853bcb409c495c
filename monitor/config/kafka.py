"""How to reach Kafka."""

import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.config.base import Section

_SERVER = re.compile(r"(\w+://)?([\w.-]+|\[[\da-fA-F:.]+\])(:(?P<port>\d{1,5}))?")


class Tls(Section):
    ca_file: Path | None = None  # PEM; by default the system's authorities
    certificate_file: Path | None = None  # PEM; ours, for mutual TLS
    key_file: Path | None = None  # PEM; by default the key is in certificate_file
    key_password: SecretStr | None = None

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file; add it")
        return self


class Sasl(Section):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
    username: str
    password: SecretStr


class SchemaRegistry(Section):
    url: str
    username: str | None = None
    password: SecretStr = SecretStr("")
    tls: Tls = Tls()  # for an https url

    @field_validator("url")
    @classmethod
    def _plain_web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in url:
            raise ValueError("must not hold a password, since it is logged; set username and password")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("write it as https://host:port")
        return url.rstrip("/")


class Kafka(Section):
    bootstrap_servers: list[str] = Field(min_length=1)
    group_id: str = Field("fraud-monitor", min_length=1)
    tls: Tls | bool | None = None  # by default on with `sasl`, so that no password travels in the clear
    sasl: Sasl | None = None
    schema_registry: SchemaRegistry | None = None

    @property
    def encryption(self) -> Tls | None:
        if isinstance(self.tls, Tls):
            return self.tls
        return Tls() if self.tls or (self.tls is None and self.sasl) else None

    @field_validator("bootstrap_servers", mode="before")
    @classmethod
    def _one_line_or_list(cls, servers: object) -> object:
        return [server.strip() for server in servers.split(",")] if isinstance(servers, str) else servers

    @field_validator("bootstrap_servers")
    @classmethod
    def _hosts_and_ports(cls, servers: list[str]) -> list[str]:
        for server in servers:
            match = _SERVER.fullmatch(server)
            if match is None or int(match["port"] or 0) > 65535:
                raise ValueError("write each server as host:port")
        return servers

"""Schemas by id, from a Schema Registry."""

import base64
import json
import urllib.error
import urllib.parse
import urllib.request
from http.client import HTTPException
from typing import Any

from monitor.config.kafka import SchemaRegistry
from monitor.sources.kafka.connection import tls_context

_NO_SUCH_SCHEMA = 40403  # the registry's own code: a bare 404 may be a wrong url or a proxy's outage


class RegistryError(Exception):
    """The registry gave no answer to trust. That says nothing against the message that named the schema."""

    def __init__(self, text: str, mistake: bool = False) -> None:
        super().__init__(text)
        self.mistake = mistake


class Registry:
    def __init__(self, settings: SchemaRegistry) -> None:
        self._settings = settings
        self._tls = tls_context(settings.tls, "kafka.schema_registry.tls")

    def avro_schemas(self, schema_id: int) -> list[Any] | None:
        """The schema, after those that it refers to. None if there is no Avro schema with this id."""
        entry = self._get(f"schemas/ids/{schema_id}")
        if entry is None or entry.get("schemaType", "AVRO") != "AVRO":
            return None
        return self._with_references(entry)

    def _with_references(self, entry: dict[str, Any]) -> list[Any]:
        schemas = []
        for reference in entry.get("references", ()):
            subject = urllib.parse.quote(reference["subject"], safe="")
            referred = self._get(f"subjects/{subject}/versions/{int(reference['version'])}?deleted=true")
            schemas += self._with_references(referred) if referred else []
        return [*schemas, json.loads(entry["schema"])]

    def _get(self, path: str) -> dict[str, Any] | None:
        settings = self._settings
        registry = f"The schema registry at {settings.url}"
        request = urllib.request.Request(f"{settings.url}/{path}")
        if settings.username:
            login = base64.b64encode(f"{settings.username}:{settings.password.get_secret_value()}".encode())
            request.add_unredirected_header("Authorization", f"Basic {login.decode()}")
        try:
            with urllib.request.urlopen(request, timeout=5, context=self._tls) as reply:
                entry = _json_object(reply.read())
        except urllib.error.HTTPError as error:
            if _json_object(error.read()).get("error_code") == _NO_SUCH_SCHEMA:
                return None
            if error.code in (401, 403):
                text = f"{registry} refused us. Check username and password in kafka.schema_registry."
                raise RegistryError(text, mistake=True) from None
            raise RegistryError(
                f"{registry} answers {error.code}. Check that it is up, and its url."
            ) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", type(error).__name__)
            raise RegistryError(f"{registry} cannot be reached: {reason}. Check that it is up.") from None
        if "schema" not in entry:
            raise RegistryError(f"{registry} does not answer as one. Check kafka.schema_registry.url.")
        return entry


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(body)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}

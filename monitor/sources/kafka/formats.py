"""A topic's messages to events: JSON, bare or in Schema Registry framing, and Avro."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from fastavro.schema import SchemaParseException, UnknownType

from monitor.arrays import Integers
from monitor.config.events import Feed
from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.events.arrow import contents, filled, present
from monitor.events.decoder import Decoded, Decoder
from monitor.events.fields import Fields, JsonFields
from monitor.events.reasons import Faults
from monitor.events.schema import SCORES_FEED
from monitor.sources.kafka.avro import FRAME_BYTES, AvroFields
from monitor.sources.kafka.registry import Registry
from monitor.times import DAWN

UNFRAMED = -1
_REGISTRY_SETTLES_SECONDS = 1  # a new schema may reach one node of a registry after its first message


class TopicDecoder:
    """Decodes the scores, or a feed. While schemas cannot be had it raises, and rejects nothing."""

    def __init__(self, config: Config, feed: Feed | None) -> None:
        self.name = feed.name if feed else SCORES_FEED
        self.format = (feed or config.scores).format
        self._decoder = Decoder(config, feed)
        self.paths = self._decoder.paths
        self.has_schemas = False
        self._longest = config.limits.message_bytes
        if self.format == "avro":
            if config.kafka is None or config.kafka.schema_registry is None:
                raise UserError(f"`{self.name}` is in Avro, which needs kafka.schema_registry.url. Add it.")
            self._registry = Registry(config.kafka.schema_registry)
            self._reader: Callable[[int], AvroFields] = lru_cache(1000)(self._avro_reader)

    def __call__(self, values: pa.Array) -> Decoded:
        return self._avro(values) if self.format == "avro" else self._decoder.json(unframed(values))

    def as_written(self, values: pa.Array) -> Fields:
        """Our fields before any rule has judged them; in Avro, from the messages of the commonest schema."""
        if self.format == "json":
            return JsonFields(self.paths, self._longest)(unframed(values), Faults(len(values)))
        reader, own = self._commonest(values)
        return reader(own)[0] if reader else {}

    def avro_names(self, values: pa.Array) -> list[str]:
        reader, _ = self._commonest(values)
        return reader.names if reader else []

    def _commonest(self, values: pa.Array) -> tuple[AvroFields | None, pa.Array]:
        ids = schema_ids(values)
        commonest = mode(ids.tolist())
        return self._readers({commonest} - {UNFRAMED}).get(commonest), values.filter(ids == commonest)

    def _avro(self, values: pa.Array) -> Decoded:
        ids, faults = schema_ids(values), Faults(len(values))
        faults.add("tombstone", ~present(values))
        faults.add("too_large", filled(pc.binary_length(values), 0) > self._longest)
        faults.add("invalid_avro", ids == UNFRAMED)
        wanted = set(np.unique(ids[faults.sound]).tolist())
        readers = self._readers(wanted)
        if unknown := wanted - readers.keys():
            time.sleep(_REGISTRY_SETTLES_SECONDS)
            readers |= self._readers(unknown)
        faults.add("unknown_schema", ~np.isin(ids, list(readers)))
        parts = []
        for schema_id, reader in readers.items():
            rows = np.flatnonzero(faults.sound & (ids == schema_id))
            fields, malformed = reader(values if len(rows) == len(values) else values.take(rows))
            own = Faults(len(rows))
            own.add("invalid_avro", malformed)
            parts.append((rows, self._decoder.fields(fields, own)))
        return _in_input_order(parts or [(ids[:0], self._decoder.fields({}, Faults(0)))], faults)

    def _readers(self, ids: set[int]) -> dict[int, AvroFields]:
        readers = {}
        for schema_id in ids:
            try:
                readers[schema_id] = self._reader(schema_id)
            except LookupError:
                continue
        return readers

    def _avro_reader(self, schema_id: int) -> AvroFields:
        """Raises for an unknown id, so that the cache does not keep it."""
        try:
            if schemas := self._registry.avro_schemas(schema_id):
                self.has_schemas = True
                return AvroFields(schemas, self.paths)
        except (SchemaParseException, UnknownType, ValueError):
            pass
        raise LookupError(schema_id)


def schema_ids(values: pa.Array) -> Integers:
    """The id in each message's frame, or UNFRAMED."""
    data, edges = contents(values)
    ids = np.full(len(values), UNFRAMED)
    rows = np.flatnonzero(np.diff(edges) >= FRAME_BYTES)
    rows = rows[data[edges[rows]] == 0]
    ids[rows] = data[edges[rows, None] + np.arange(1, FRAME_BYTES)].view(">u4")[:, 0]
    return ids


def unframed(values: pa.Array) -> pa.Array:
    """No JSON begins with a zero byte, so a frame needs no setting, and JSON needs no schema."""
    framed = schema_ids(values) != UNFRAMED
    if not framed.any():
        return values
    bare = pc.binary_replace_slice(values, 0, FRAME_BYTES, b"")
    return bare if framed.all() else pc.if_else(framed, bare, values)


def _in_input_order(parts: list[tuple[Integers, Decoded]], faults: Faults) -> Decoded:
    """Joins what was decoded schema by schema. Each part comes with the input rows that it covers."""
    times = np.full(len(faults.codes), DAWN)
    for rows, part in parts:
        faults.codes[rows], times[rows] = part.faults.codes, part.times
    event_rows = np.concatenate([rows[part.rows] for rows, part in parts])
    events = pa.concat_tables(part.events for _, part in parts)
    if len(parts) > 1:
        order = np.argsort(event_rows)
        events, event_rows = events.take(order), event_rows[order]
    ignored = np.sort(np.concatenate([rows[part.ignored_rows] for rows, part in parts]))
    return replace(
        parts[0][1], events=events, rows=event_rows, ignored_rows=ignored, faults=faults, times=times
    )

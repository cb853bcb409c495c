"""Avro messages of one schema, to the columns that we read."""

import io
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import fastavro
import numpy as np
import pyarrow as pa
from fastavro.schema import parse_schema

from monitor.arrays import Flags
from monitor.events.arrow import contents
from monitor.events.fields import Fields, locate

FRAME_BYTES = 5  # a zero, then the schema's id

_BLOCK = 250  # messages to a call, during which no other thread runs
_DEEPEST_RECURSION = 3
_UNREADABLE = "{}"  # text that every rule refuses
_MALFORMED = (EOFError, IndexError, ValueError, ArithmeticError, MemoryError)
_PLAIN_TYPES = {
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "enum": pa.string(),
    "bytes": pa.binary(),
    "fixed": pa.binary(),
}
_TIME_TYPES = {
    ("int", "date"): pa.date32(),
    **{
        ("long", f"{prefix}timestamp-{name}"): pa.timestamp(unit, zone)
        for prefix, zone in (("", "UTC"), ("local-", None))
        for name, unit in (("millis", "ms"), ("micros", "us"), ("nanos", "ns"))
    },
}

Route = tuple[str, ...]


class AvroFields:
    def __init__(self, schemas: Sequence[Any], paths: Mapping[str, str]) -> None:
        """The last of `schemas` is the writer's, and may refer to the others. Raises if it is not valid."""
        named: dict[str, Any] = {}
        for schema in schemas:
            parsed = parse_schema(schema, named, _write_hint=False, _ignore_default_error=True)
        root = _Inliner(named).inlined(parsed)
        frame = {"name": "frame", "type": {"type": "fixed", "name": "Frame", "size": FRAME_BYTES}}
        message = {"type": "record", "name": "Message", "fields": [frame, {"name": "value", "type": root}]}
        self._messages = parse_schema(_record("Block", {"type": "array", "items": message}))

        keys = {path.split(".", cut)[-1] for path in paths.values() for cut in range(path.count(".") + 1)}
        types: dict[Route, list[Any]] = {}
        for route, node in _leaves(root, (), keys):
            types.setdefault(route, []).append(node)
        routes = {".".join(route): route for route in types}
        self.names = list(routes)
        flat = [pa.field(name, pa.null()) for name in routes]
        found = {name: routes[at[0]] for name, path in paths.items() if (at := locate(path, flat))}
        self._wanted = {name: (route, types[route]) for name, route in found.items()}

    def __call__(self, messages: pa.Array) -> tuple[Fields, Flags]:
        """The columns, and which messages do not fit the schema."""
        values: dict[str, list[Any]] = {name: [] for name in self._wanted}
        malformed = np.zeros(len(messages), np.bool_)
        for start in range(0, len(messages), _BLOCK):
            block = messages[start : start + _BLOCK]
            records = self._read(block)
            if records is None:
                alone = [self._read(block[row : row + 1]) for row in range(len(block))]
                malformed[start : start + _BLOCK] = [each is None for each in alone]
                records = [each and each[0] for each in alone]
            for name, (route, _) in self._wanted.items():
                values[name] += _follow(records, route)
            time.sleep(0)  # or the engine and each scrape would wait 5 ms at every turn for the interpreter
        columns = {name: _column(values[name], nodes) for name, (_, nodes) in self._wanted.items()}
        return {name: each for name, each in columns.items() if each.null_count < len(each)}, malformed

    def _read(self, block: pa.Array) -> list[Any] | None:
        """Messages laid end to end are an Avro array. If one is too short or long, later frames are off."""
        data, _ = contents(block)
        stream = io.BytesIO()
        fastavro.schemaless_writer(stream, "long", len(block))
        size = stream.tell() + stream.write(data.data) + stream.write(b"\0")
        stream.seek(0)
        try:
            read: Any = fastavro.schemaless_reader(stream, self._messages, None)
        except _MALFORMED:
            return None
        messages = read["value"]
        in_step = {message["frame"] for message in messages} == {data[:FRAME_BYTES].tobytes()}
        whole = in_step and len(messages) == len(block) and stream.tell() == size
        return [message["value"] for message in messages] if whole else None


class _Inliner:
    """Rewrites a schema as a finite tree, so that no message can nest without end.

    Logical types are renamed, so that fastavro leaves them for Arrow to convert by column.
    """

    def __init__(self, named: Mapping[str, Any]) -> None:
        self._named, self._count = named, 0

    def inlined(self, node: Any, within: Route = ()) -> Any:
        if isinstance(node, list):
            return [self.inlined(branch, within) for branch in node]
        if isinstance(node, str):
            return self.inlined(self._named[node], within) if node in self._named else node
        self._count += 1
        kind, name = node["type"], f"Type{self._count}"
        if kind in ("record", "error"):
            if within.count(node["name"]) >= _DEEPEST_RECURSION:
                return {"type": "enum", "name": name, "symbols": []}  # no value fits it
            within = (*within, node["name"])
            fields = [
                {"name": each["name"], "type": self.inlined(each["type"], within)} for each in node["fields"]
            ]
            return {"type": "record", "name": name, "fields": fields}
        copy = {key: self.inlined(node[key], within) for key in ("items", "values") if key in node}
        copy |= {key: node[key] for key in ("type", "symbols", "size", "scale") if key in node}
        return {**copy, "name": name, "logical": node.get("logicalType", "")}


def _record(name: str, value: Any) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": "value", "type": value}]}


def _leaves(node: Any, route: Route, keys: set[str]) -> Iterator[tuple[Route, dict[str, Any]]]:
    """Every place where a value can stand, with its type. A map may hold any of `keys`."""
    if isinstance(node, list):
        for branch in node:
            yield from _leaves(branch, route, keys)
        return
    node = {"type": node} if isinstance(node, str) else node
    if route and node["type"] != "null":
        yield route, node
    for field in node.get("fields", ()):
        yield from _leaves(field["type"], (*route, field["name"]), keys)
    if node["type"] == "map":
        for key in keys:
            yield from _leaves(node["values"], (*route, key), keys)


def _follow(values: list[Any], route: Route) -> list[Any]:
    for step in route:
        try:
            values = [value[step] for value in values]
        except (KeyError, TypeError):
            values = [value.get(step) if isinstance(value, dict) else None for value in values]
    return values


def _column(values: list[Any], nodes: Sequence[Mapping[str, Any]]) -> pa.Array:
    kinds = {(node["type"], node.get("logical", "")) for node in nodes}
    (kind, logical), *others = kinds
    scale = next((node.get("scale", 0) for node in nodes if node.get("logical") == "decimal"), None)
    if others or scale is not None or kind not in _PLAIN_TYPES:
        return pa.array([_as_text(value, scale) for value in values], pa.string())
    if (kind, logical) == ("fixed", "uuid"):
        return pa.array(values, pa.binary(16))
    column = pa.array(values, _PLAIN_TYPES[kind] if kind != "int" else pa.int64())
    time_type = _TIME_TYPES.get((kind, logical))
    return column.cast(_PLAIN_TYPES[kind], safe=False).view(time_type) if time_type else column


def _as_text(value: Any, scale: int | None) -> str | None:
    if isinstance(value, bytes) and scale is not None and len(value) <= 32:
        unscaled = int.from_bytes(value, signed=True)
        return f"{unscaled}e-{scale}" if scale else str(unscaled)
    if isinstance(value, bytes | dict | list):
        return _UNREADABLE
    return None if value is None else str(value)

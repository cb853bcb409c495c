"""Avro messages of one schema, to the columns that we read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from fastavro.schema import parse_schema

from monitor.arrays import Flags
from monitor.events.fields import Fields, locate
from monitor.sources.kafka.avro_values import UNREADABLE, Found, Route, Values

FRAME_BYTES = 5  # a zero, then the schema's id

_DEEPEST_RECURSION = 3
_TIME_TYPES = {
    ("int", "date"): pa.date32(),
    **{
        ("long", f"{prefix}timestamp-{name}"): pa.timestamp(unit, zone)
        for prefix, zone in (("", "UTC"), ("local-", None))
        for name, unit in (("millis", "ms"), ("micros", "us"), ("nanos", "ns"))
    },
}


class AvroFields:
    def __init__(self, schemas: Sequence[Any], paths: Mapping[str, str]) -> None:
        """The last of `schemas` is the writer's, and may refer to the others. Raises if it is not valid."""
        named: dict[str, Any] = {}
        for schema in schemas:
            parsed = parse_schema(schema, named, _write_hint=False, _ignore_default_error=True)
        self._root = root = _inlined(parsed, named)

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
        read = Values(messages, FRAME_BYTES, self._root, {route for route, _ in self._wanted.values()})
        columns = {
            name: _column(read.found[route], nodes, len(messages))
            for name, (route, nodes) in self._wanted.items()
            if route in read.found
        }
        return {name: each for name, each in columns.items() if each.null_count < len(each)}, read.malformed


def _inlined(node: Any, named: Mapping[str, Any], within: Route = ()) -> Any:
    """The schema as a finite tree, so that no message can nest without end."""
    if isinstance(node, list):
        return [_inlined(branch, named, within) for branch in node]
    if isinstance(node, str):
        return _inlined(named[node], named, within) if node in named else {"type": node}
    if node["type"] in ("record", "error"):
        if within.count(node["name"]) >= _DEEPEST_RECURSION:
            return {"type": "enum", "symbols": []}  # no value fits it
        within = (*within, node["name"])
        fields = [{**each, "type": _inlined(each["type"], named, within)} for each in node["fields"]]
        return {"type": "record", "fields": fields}
    return node | {key: _inlined(node[key], named, within) for key in ("items", "values") if key in node}


def _leaves(node: Any, route: Route, keys: set[str]) -> Iterator[tuple[Route, dict[str, Any]]]:
    """Every place where a value can stand, with its type. A map may hold any of `keys`."""
    if isinstance(node, list):
        for branch in node:
            yield from _leaves(branch, route, keys)
        return
    if route and node["type"] != "null":
        yield route, node
    for field in node.get("fields", ()):
        yield from _leaves(field["type"], (*route, field["name"]), keys)
    if node["type"] == "map":
        for key in keys:
            yield from _leaves(node["values"], (*route, key), keys)


def _column(found: Sequence[Found], nodes: Sequence[Mapping[str, Any]], rows: int) -> pa.Array:
    """`nodes` are the types that the schema allows there."""
    (kind, logical), *others = {(node["type"], node.get("logicalType", "")) for node in nodes}
    scale = next((node.get("scale", 0) for node in nodes if node.get("logicalType") == "decimal"), None)
    parts = [part.values for part in found]
    if others or scale is not None:
        parts = [
            pa.array([_as_text(value, scale) for value in its.to_pylist()], pa.string()) for its in parts
        ]
    column = parts[0]
    if len(parts) > 1 or len(column) < rows:
        place = np.full(rows, -1)
        place[np.concatenate([part.rows for part in found])] = np.arange(sum(map(len, parts)))
        column = pa.concat_arrays(parts).take(pa.array(place, mask=place < 0))
    if others:
        return column
    if (kind, logical) == ("fixed", "uuid") and nodes[0]["size"] == 16:
        return column.cast(pa.binary(16))
    if time_type := _TIME_TYPES.get((kind, logical)):
        return column.cast(pa.int32() if kind == "int" else pa.int64(), safe=False).view(time_type)
    return column


def _as_text(value: Any, scale: int | None) -> str | None:
    if isinstance(value, bytes) and scale is not None and len(value) <= 32:
        unscaled = int.from_bytes(value, signed=True)
        return f"{unscaled}e-{scale}" if scale else str(unscaled)
    if isinstance(value, bytes):
        return UNREADABLE
    return None if value is None else str(value)

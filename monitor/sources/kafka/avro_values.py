"""Avro's binary encoding, read for all messages at once: one step through the schema is one column."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Flags, Integers
from monitor.events.arrow import contents, filled, present, utf8
from monitor.sources.kafka.octets import slices, varints

MOST_ITEMS = 10_000  # of a message's maps, and of its arrays unless they hold fixed-size values
UNREADABLE = "{}"  # text that every rule refuses

Route = tuple[str, ...]

_NUMBERS: dict[str, np.dtype[Any]] = {
    "boolean": np.dtype("u1"),
    "float": np.dtype("<f4"),
    "double": np.dtype("<f8"),
}


class Found(NamedTuple):
    rows: Integers
    values: pa.Array


class Values:
    """Takes a schema with no named references. `found` has what stood at each wanted route, in order."""

    def __init__(self, messages: pa.Array, skipped: int, schema: Any, wanted: Collection[Route]) -> None:
        data, edges = contents(messages)
        # A place only moves on, so one that is sent beyond the data marks its message for good.
        self._lost = len(data) + 1
        self._octets = np.concatenate([data, np.zeros(16, np.uint8)])
        self._ends, self._items, self._wanted = edges[1:], np.zeros(len(messages), np.int64), wanted
        self.found: dict[Route, list[Found]] = defaultdict(list)
        self.malformed: Flags = (
            self._read(schema, np.arange(len(messages)), edges[:-1] + skipped, ()) != self._ends
        )

    def _read(self, node: Any, rows: Integers, at: Integers, route: Route | None) -> Integers:
        """Gives the places after this node."""
        if isinstance(node, list):
            return self._union(node, rows, at, route)
        kind, wanted = node["type"], route in self._wanted
        if kind == "null" or not len(rows):
            return at
        if kind in ("record", "array", "map"):
            at = (
                self._record(node, rows, at, route)
                if kind == "record"
                else self._blocks(node, rows, at, route)
            )
            values = pa.repeat(UNREADABLE, len(rows)) if wanted else None
        elif kind in _NUMBERS:
            values, at = self._numbers(kind, at) if wanted else None, at + _NUMBERS[kind].itemsize
        elif kind in ("int", "long"):
            numbers, at = varints(self._octets, at)
            values = pa.array(numbers) if wanted else None
        elif kind == "enum":
            place, at = self._choice(len(node["symbols"]), at)
            values = pa.array([*node["symbols"], None], pa.string()).take(place) if wanted else None
        else:
            values, at = self._bytes(node, rows, at, wanted)
        if route is not None and values is not None:
            self.found[route].append(Found(rows, values))
        return at

    def _record(self, node: Any, rows: Integers, at: Integers, route: Route | None) -> Integers:
        for field in node["fields"]:
            at = self._read(field["type"], rows, at, None if route is None else (*route, field["name"]))
        return at

    def _union(self, branches: list[Any], rows: Integers, at: Integers, route: Route | None) -> Integers:
        chosen, at = self._choice(len(branches), at)
        for number, branch in enumerate(branches):
            own = np.flatnonzero(chosen == number)
            at[own] = self._read(branch, rows[own], at[own], route)
        return at

    def _choice(self, options: int, at: Integers) -> tuple[Integers, Integers]:
        """`options` itself where there is no such option."""
        chosen, at = varints(self._octets, at)
        if (bad := (chosen < 0) | (chosen >= options)).any():
            chosen[bad], at[bad] = options, self._lost
        return chosen, at

    def _numbers(self, kind: str, at: Integers) -> pa.Array:
        at_every_byte = np.ndarray(self._lost + 1, _NUMBERS[kind], self._octets, strides=(1,))
        numbers = at_every_byte[np.minimum(at, self._lost)]
        return pa.array(numbers != 0 if kind == "boolean" else numbers)

    def _bytes(
        self, node: Any, rows: Integers, at: Integers, wanted: bool
    ) -> tuple[pa.Array | None, Integers]:
        lengths, starts = (
            (np.int64(node["size"]), at) if node["type"] == "fixed" else varints(self._octets, at)
        )
        bad = (lengths < 0) | (lengths > self._ends[rows] - starts)
        ends = np.where(bad, self._lost, starts + lengths)
        if not wanted:
            return None, ends
        values = slices(self._octets, np.where(bad, self._lost, starts), ends, bad)
        if node["type"] == "string":
            values = utf8(values)
            ends[~present(values)] = self._lost
        return values, ends

    def _blocks(self, node: Any, rows: Integers, at: Integers, route: Route | None) -> Integers:
        """An array or a map is blocks of items, each after its count, up to an empty one."""
        at, left, going = at.copy(), np.zeros(len(rows), np.int64), np.arange(len(rows))
        size = _fixed_size(node["items"]) if node["type"] == "array" else None
        while len(going):
            starting = going[left[going] == 0]
            counts, at[starting] = varints(self._octets, at[starting])
            sized = starting[counts < 0]  # then the block's bytes come next
            at[sized] = varints(self._octets, at[sized])[1]
            left[starting] = np.abs(counts.clip(-self._lost, self._lost))
            going = going[left[going] > 0]
            self._items[rows[going]] += 1
            if size is None:
                at[going], left[going] = self._item(node, rows[going], at[going], route), left[going] - 1
            else:
                at[going], left[going] = at[going] + left[going] * size, 0
            # At least the empty block must still fit.
            bad = (self._items[rows[going]] > MOST_ITEMS) | (at[going] >= self._ends[rows[going]])
            at[going[bad]], going = self._lost, going[~bad]
        return at

    def _item(self, node: Any, rows: Integers, at: Integers, route: Route | None) -> Integers:
        if node["type"] == "array":
            return self._read(node["items"], rows, at, None)
        keys = list(
            {
                its[len(route)]
                for its in self._wanted
                if route is not None and its[: len(route)] == route != its
            }
        )
        names, at = self._bytes({"type": "string"}, rows, at, bool(keys and len(rows)))
        which = (
            np.zeros(len(rows)) if names is None else filled(pc.index_in(names, pa.array(keys)), len(keys))
        )
        for number, key in enumerate([*keys, None]):
            own = np.flatnonzero(which == number)
            inner = None if route is None or key is None else (*route, key)
            at[own] = self._read(node["values"], rows[own], at[own], inner)
        return at


def _fixed_size(node: Any) -> int | None:
    kind = None if isinstance(node, list) else node["type"]
    return _NUMBERS[kind].itemsize if kind in _NUMBERS else 0 if kind == "null" else None

"""Reading Avro by column, against fastavro on random schemas."""

import io
import random

import fastavro
import pyarrow as pa
import pytest

from monitor.sources.kafka.avro import AvroFields
from monitor.sources.kafka.avro_values import MOST_ITEMS

FRAME = bytes(5)
VALUES = {
    "null": lambda rng: None,
    "boolean": lambda rng: rng.random() < 0.5,
    "int": lambda rng: rng.choice([0, -1, 64, -(2**31), 2**31 - 1]),
    "long": lambda rng: rng.choice([63, -65, -(2**63), 2**63 - 1]),
    "float": lambda rng: rng.randrange(100) / 4,
    "double": lambda rng: rng.gauss(0, 1),
    "bytes": lambda rng: rng.randbytes(rng.choice([0, 3, 200])),
    "string": lambda rng: "é" * rng.choice([0, 3, 200]),
}


def record(name, **types):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": it} for key, it in types.items()],
    }


def some_type(rng, depth):
    """A type, and what makes its values."""
    kind, name = (
        rng.choice([*VALUES, "enum", "fixed", *["record", "array", "map", "union"] * depth]),
        f"T{rng.getrandbits(60)}",
    )
    if kind in VALUES:
        return kind, VALUES[kind]
    if kind == "enum":
        return {"type": kind, "name": name, "symbols": ["A", "B"]}, lambda rng: rng.choice("AB")
    if kind == "fixed":
        return {"type": kind, "name": name, "size": 3}, lambda rng: rng.randbytes(3)
    inner, make = some_type(rng, depth - 1)
    if kind == "array":
        return {"type": kind, "items": inner}, lambda rng: [make(rng) for _ in range(rng.randrange(4))]
    if kind == "map":
        return {"type": kind, "values": inner}, lambda rng: {
            key: make(rng) for key in "xyz"[: rng.randrange(4)]
        }
    if kind == "union":
        return ["null", record(name, it=inner)], lambda rng: rng.choice([None, {"it": make(rng)}])
    other, make_other = some_type(rng, depth - 1)
    return record(name, one=inner, other=other), lambda rng: {"one": make(rng), "other": make_other(rng)}


def encoded(schema, event):
    fastavro.schemaless_writer(body := io.BytesIO(), schema, event)
    return FRAME + body.getvalue()


def read(schema, messages, **paths):
    columns, malformed = AvroFields([schema], paths)(pa.array(messages, pa.binary()))
    return {name: column.to_pylist() for name, column in columns.items()}, malformed.tolist()


@pytest.mark.parametrize("seed", range(60))
def test_values_are_found_between_any_others(seed):
    rng = random.Random(seed)
    (before, make_before), (after, make_after) = some_type(rng, 3), some_type(rng, 3)
    kind = rng.choice([*VALUES][1:])
    schema = record(
        "Event", before=before, own=["null", kind], after=after, tags={"type": "map", "values": kind}
    )
    events = [
        {
            "before": make_before(rng),
            "own": VALUES[kind](rng) if number % 3 != 1 else None,
            "after": make_after(rng),
            "tags": {key: VALUES[kind](rng) for key in rng.sample("abc", rng.randrange(4) if number else 3)},
        }
        for number in range(40)
    ]
    messages = [encoded(schema, event) for event in events]
    spoiled = [
        rng.choice([message[: rng.randrange(5, len(message))], message + b"\0"]) for message in messages
    ]
    mixed = [message for pair in zip(spoiled, messages, strict=True) for message in pair]
    columns, malformed = read(schema, mixed, own="own", tag="tags.b")
    assert malformed == [True, False] * len(events)
    assert columns["own"][1::2] == [event["own"] for event in events]
    assert columns["tag"][1::2] == [event["tags"].get("b") for event in events]


def longs(*numbers):
    return b"".join(encoded("long", number)[len(FRAME) :] for number in numbers)


def test_blocks_with_their_size_and_several_blocks():
    schema = record("Event", list={"type": "array", "items": "long"}, own="long")
    message = FRAME + longs(-2, 2, 10, 11, 1, 12, 0, 7)
    assert fastavro.schemaless_reader(io.BytesIO(message[5:]), schema) == {"list": [10, 11, 12], "own": 7}
    assert read(schema, [message], own="own") == ({"own": [7]}, [False])


def test_a_message_with_too_many_items_is_refused_and_a_long_vector_is_not():
    arrays = {
        name: {"type": "array", "items": kind}
        for name, kind in (("vector", "float"), ("list", record("Nothing")))
    }
    schema = record("Event", **arrays, own="long")
    vector = encoded(schema, {"vector": [0.5] * 10 * MOST_ITEMS, "list": [], "own": 7})
    endless = FRAME + longs(0, 2**62, 0, 7)
    columns, malformed = read(schema, [vector, endless], own="own")
    assert (columns["own"][0], malformed) == (7, [False, True])


def test_a_length_beyond_its_message_copies_nothing_of_the_next():
    messages = [FRAME + longs(1000), *[encoded("string", "x" * 50)] * 50]
    columns, malformed = read(record("Event", own="string"), messages, own="own")
    assert (columns["own"][:2], malformed[:2]) == ([None, "x" * 50], [True, False])

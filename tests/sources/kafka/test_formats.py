"""Avro and framed JSON give the events that plain JSON gives."""

import json
import random
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.sources.kafka.formats import TopicDecoder
from tests.support.broker import as_bytes
from tests.support.reading import Reader, instant, kafka_settings, score
from tests.support.registry import SchemaRegistry, framed

MOMENT = datetime(2026, 1, 1, 12, 30, 15, 250_000, tzinfo=UTC)
PLAIN = {"transaction_id": "string", "timestamp": "long", "score": "double"}


def record(name="Score", **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


def logical(kind, meaning, **details):
    return {"type": kind, "logicalType": meaning, **details}


@pytest.fixture
def registry():
    with SchemaRegistry() as running:
        yield running


def decode(registry, messages, form="avro", fields=None):
    settings = kafka_settings(
        "127.0.0.1:9092",
        "scores",
        "labels",
        kafka={"schema_registry": {"url": registry.url}},
        scores_section={"format": form, "fields": fields or {}, "timezone": "Europe/Rome"},
        segments=["country"],
    )
    decoder = TopicDecoder(Config.model_validate(settings), None)
    return decoder(pa.array(map(as_bytes, messages), pa.binary()))


def reasons(decoded):
    return decoded.rejects(str)["reason"].to_pylist()


@pytest.mark.parametrize(
    ("field", "kind", "value", "in_json"),
    [
        ("timestamp", logical("long", "timestamp-millis"), MOMENT, MOMENT.isoformat()),
        ("timestamp", ["null", logical("long", "timestamp-micros")], MOMENT, MOMENT.isoformat()),
        ("timestamp", logical("long", "timestamp-nanos"), instant(7) * 1000, instant(7)),
        ("timestamp", logical("long", "local-timestamp-millis"), instant(0) // 1000, "2026-01-01T00:00:00"),
        ("timestamp", logical("int", "date"), date(2026, 1, 2), "2026-01-02"),
        ("timestamp", "string", MOMENT.isoformat(), MOMENT.isoformat()),
        ("amount", logical("bytes", "decimal", precision=12, scale=2), Decimal("1234.56"), 1234.56),
        ("amount", logical("bytes", "decimal", precision=12, scale=2), Decimal("-0.01"), -0.01),
        (
            "amount",
            logical("fixed", "decimal", name="M", size=8, precision=9, scale=3),
            Decimal("1.234"),
            1.234,
        ),
        ("amount", ["null", "double"], None, None),
        ("score", logical("bytes", "decimal", precision=4, scale=3), Decimal("0.421"), 0.421),
        ("transaction_id", "long", 2**62 + 1, 2**62 + 1),
        ("transaction_id", logical("bytes", "decimal", precision=30), Decimal(10**25 + 7), str(10**25 + 7)),
        ("transaction_id", logical("string", "uuid"), uuid.UUID(int=7), str(uuid.UUID(int=7))),
        ("transaction_id", ["null", "long", "string"], 7, "7"),
        ("country", {"type": "enum", "name": "Country", "symbols": ["FR", "IT"]}, "IT", "IT"),
        ("blocked", "boolean", True, True),
    ],
)
def test_each_avro_type(registry, field, kind, value, in_json):
    schema_id = registry.register(record(**PLAIN | {field: kind}))
    avro = decode(registry, [registry.encode(schema_id, score(1) | {field: value})])
    assert len(avro.events) == 1
    assert avro.events == decode(registry, [score(1) | {field: in_json}], "json").events


def test_nested_records_maps_and_references(registry):
    registry.register(record("Risk", value="double"))
    types = {"transactionId": "string", "timestamp": "long", "risk": ["null", "Risk"]}
    schema_id = registry.register(record(**types, tags={"type": "map", "values": "string"}), ["Risk"])
    common = {"transactionId": "t1", "timestamp": instant(1)}
    events = [
        {**common, "risk": {"value": 0.25}, "tags": {"land": "IT"}},
        {**common, "risk": None, "tags": {}},
        {**common, "risk": {"value": 0.25}, "tags": {}},
    ]
    fields = {"score": "risk.value", "country": "tags.land"}
    decoded = decode(registry, [registry.encode(schema_id, event) for event in events], fields=fields)
    assert decoded.events == decode(registry, [score(1, country="IT"), score(1)], "json").events
    assert reasons(decoded) == ["missing_score"]


def test_two_versions_of_a_schema_keep_the_order_of_delivery(registry):
    old, new = registry.register(record(**PLAIN)), registry.register(record(amount="double", **PLAIN))
    events = [score(n, amount=5.0) if n % 3 else score(n) for n in range(20)]
    messages = [registry.encode(new if "amount" in event else old, event) for event in events]
    assert decode(registry, messages).events == decode(registry, events, "json").events


def test_a_bad_avro_message_is_rejected_alone(registry):
    schema_id = registry.register(record(**PLAIN, next=["null", "Score"]))
    good = registry.encode(schema_id, score(1))
    bad = {
        "invalid_avro": [
            good[:-4],
            good + b"\0",
            good + good,
            good.replace(b"t1", b"\xff\xfe"),
            good[:5] + b"\xfe" * 8 + b"\x7f",
            good[:5] + (good[5:-1] + b"\2") * 10_000 + good[5:],
            b"",
            json.dumps(score(1)).encode(),
        ],
        "unknown_schema": [framed(99, good[5:])],
        "too_large": [good + bytes(10**6)],
        "tombstone": [None],
    }
    decoded = decode(registry, [good, *(each for group in bad.values() for m in group for each in (m, good))])
    assert reasons(decoded) == [reason for reason, group in bad.items() for _ in group]
    assert decoded.rows.tolist() == list(range(0, 23, 2))


def test_damaged_avro_never_crashes_or_spoils_a_neighbour(registry):
    money = logical("bytes", "decimal", precision=9, scale=2)
    types = PLAIN | {"timestamp": logical("long", "timestamp-millis"), "amount": ["null", money]}
    schema_id, chance = registry.register(record(**types, country=["null", "string"])), random.Random(5)
    event = score(1, timestamp=MOMENT, amount=Decimal("9.99"), country="IT")
    good = registry.encode(schema_id, event)
    messages = []
    for _ in range(2000):
        at = chance.randrange(5, len(good))
        messages += [
            good,
            good[:at] + chance.randbytes(chance.randrange(3)) + good[at + chance.randrange(3) :],
        ]
    decoded = decode(registry, messages)
    assert len(decoded.events) + len(reasons(decoded)) == len(messages)
    neighbours = decoded.events.filter(decoded.rows % 2 == 0).to_pylist()
    assert neighbours == decode(registry, [good]).events.to_pylist() * 2000


def test_json_with_and_without_a_frame_needs_no_registry(registry):
    registry.outage = 500
    events = [score(number) for number in range(4)]
    messages = [framed(7, as_bytes(event)) if n % 2 else event for n, event in enumerate(events)]
    assert decode(registry, [*messages, None], "json").events == decode(registry, events, "json").events


@pytest.mark.parametrize("status", [503, 404])
def test_a_registry_outage_rejects_nothing(broker, topics, registry, status):
    schema_id = registry.register(record(**PLAIN))
    broker.produce(topics.scores, [registry.encode(schema_id, score(number)) for number in range(9)])
    registry.outage = status
    settings = topics.settings(
        kafka={"schema_registry": {"url": registry.url}}, scores_section={"format": "avro"}
    )
    with Reader(settings) as reader:
        reader.until_problem("schema registry")
        assert reader.batches == []
        registry.outage = None
        assert sorted(reader.until_read(9).numbers()) == list(range(9))
        assert reader.source.reading().problem is None


def test_the_registrys_password(broker, topics):
    with SchemaRegistry(login=("monitor", "right")) as registry:
        broker.produce(topics.scores, [registry.encode(registry.register(record(**PLAIN)), score(1))])

        def read(password):
            login = {"url": registry.url, "username": "monitor", "password": password}
            settings = topics.settings(kafka={"schema_registry": login}, scores_section={"format": "avro"})
            with Reader(settings) as reader:
                return reader.until_read(1).numbers()

        assert read("right") == [1]
        with pytest.raises(UserError, match="refused us") as refusal:
            read("hunter2")
    assert "hunter2" not in str(refusal.value)

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import mmh3
import pyarrow as pa
import pytest
from pydantic import ValidationError

from monitor.errors import UserError
from monitor.events.decoder import Decoder
from monitor.events.schema import Label
from monitor.times import DAY, HOUR, MINUTE, from_datetime, iso, wall_clock
from tests.support.events import configured

NOON = from_datetime(datetime(2026, 3, 1, 12, tzinfo=UTC))
GOOD = {"transaction_id": "a", "timestamp": "2026-03-01T12:00:00Z", "score": 0.25}


def message(**changes):
    return json.dumps(GOOD | changes).encode()


def decode(*messages, feed=None, **settings):
    config = configured(**settings)
    decoder = Decoder(config, None if feed is None else config.labels.feeds[feed])
    return decoder.json(pa.array(messages, pa.binary()))


def ids(decoded):
    return [row["id_low"] << 64 | row["id_high"] for row in decoded.events.to_pylist()]


def hashed(text):
    return mmh3.hash128(text) % 2**96


BAD = [
    ("tombstone", None),
    ("invalid_json", message()[:-5]),
    ("invalid_json", b""),
    ("invalid_json", b"[1]"),
    ("invalid_utf8", message().replace(b'"a"', b'"\xff"')),
    ("too_large", message(note="x" * 1_000_000)),
    ("too_deep", message()[:-1] + b',"x":' + b"[" * 10_000 + b"]" * 10_000 + b"}"),
    *[("missing_transaction_id", message(transaction_id=each)) for each in (None, " ", "NaN")],
    *[("bad_transaction_id", message(transaction_id=each)) for each in ({"a": 1}, [], True, 1e17, "1.2E+15")],
    ("missing_timestamp", message(timestamp=None)),
    *[("bad_timestamp", message(timestamp=each)) for each in ("infinity", True, -5, "2026-02-30T00:00:00Z")],
    ("ambiguous_date", message(timestamp="01/02/2026")),
    ("future_timestamp", message(timestamp="2099-01-01T00:00:00Z")),
    ("missing_score", message(score=None)),
    *[("bad_score", message(score=each)) for each in (float("nan"), "inf", True, [1], "high")],
    ("score_out_of_range", message(score=1.01)),
    ("bad_threshold", message(threshold=50)),
    *[("bad_amount", message(amount=each)) for each in ("lots", "1,234", 1e300)],
    ("bad_model", message(model="m" * 200)),
    ("bad_currency", message(currency={"code": "EUR"})),
    ("bad_blocked", message(blocked="maybe")),
    ("bad_propensity", message(propensity=1.5)),
]


@pytest.mark.parametrize(("reason", "bad"), BAD, ids=[reason for reason, _ in BAD])
def test_a_bad_event_is_rejected_alone(reason, bad):
    decoded = decode(message(), bad, message(transaction_id="b"))
    assert ids(decoded) == [hashed("a"), hashed("b")]
    assert decoded.rejects("offset {}".format).to_pylist() == [
        {"feed": "scores", "reason": reason, "place": "offset 1", "time": NOON}
    ]


def test_ids_are_text_however_they_are_typed():
    written = {7: "7", "7": "7", "7.0": "7", " 007 ": "007", 10**30: str(10**30), "{A-1}": "{A-1}"}
    assert ids(decode(*(message(transaction_id=each) for each in written))) == [
        *map(hashed, written.values())
    ]
    uuid = UUID(int=2**127 + 5)
    for column, text in (([7.0], "7"), ([b"7"], "7"), (pa.array([uuid.bytes], pa.uuid()), str(uuid))):
        table = pa.table({"transaction_id": column, "timestamp": [NOON], "score": [0.1]})
        assert ids(Decoder(configured(), None).columns(table)) == [hashed(text)]


def test_every_spelling_of_a_time_reads_alike_alone_and_mixed():
    spellings = [
        *(NOON // 10**6, NOON // 1000, NOON, NOON * 1000, NOON / 1e6, str(NOON // 1000)),
        *("2026-03-01T12:00:00Z", "2026-03-01 07:00:00-05:00", "2026-03-01T12:00:00.000000000+0000"),
        *("2026-03-01 13:00", "2026/3/1 13:00:00", "01.03.2026 13:00", "March 1st, 2026 1:00 PM"),
        *("Sun, 01 Mar 2026 12:00:00 GMT", "20260301T120000Z", 20260301130000, "01-Mar-26 13:00"),
    ]
    rome = {"scores": {"threshold": 0.5, "timezone": "Europe/Rome"}}
    for batch in [spellings, *([each] for each in spellings)]:
        times = decode(*(message(timestamp=each) for each in batch), **rome).events["time"].to_pylist()
        assert times == [NOON] * len(batch), batch


def test_the_night_when_summer_time_ends():
    clocks = ["01:30:00", "02:30:00", "02:30:00+01:00", "03:30:00"]
    messages = [message(timestamp=f"2025-10-26T{clock}") for clock in clocks]
    times = decode(*messages, scores={"threshold": 0.5, "timezone": "Europe/Rome"}).events["time"]
    assert [iso(time)[11:16] for time in times.to_pylist()] == ["23:30", "00:30", "01:30", "02:30"]


def test_a_clock_may_run_five_minutes_ahead():
    decoded = decode(*(message(timestamp=wall_clock() + ahead * MINUTE) for ahead in (4, 6)))
    assert decoded.rows.tolist() == [0]


def test_paths_formats_and_scales():
    scores = {
        "threshold": 500,
        "range": [0, None],
        "amount_scale": 0.01,
        "time_format": "%m/%d/%Y %H:%M",
        "fields": {"score": "risk.score", "country": "card.issuer.country"},
    }
    fields = {"risk": {"score": 7000}, "card": {"issuer": {"country": "x" * 999}}, "currency": "eur"}
    first = message(timestamp="03/01/2026 12:00", amount=1999, propensity=0, **fields)
    second = message(amount=-5, threshold=9, blocked="YES", model="v2", **{"risk.score": 3})
    events = decode(first, second, scores=scores, segments=["country"]).events
    assert events.drop_columns(["id_high", "id_low", "label"]).to_pydict() == {
        "time": [NOON, NOON],
        "model": ["default", "v2"],
        "score": [7000, 3],
        "threshold": [500, 9],
        "amount": [19.99, 0],
        "currency": ["EUR", None],
        "blocked": [False, True],
        "propensity": [None, None],
        "segment:country": ["x" * 128, None],
    }


def test_an_accent_is_one_segment_value_however_it_is_encoded():
    events = decode(message(city="S\u00e3o"), message(city="Sa\u0303o"), segments=["city"]).events
    assert events["segment:city"].to_pylist() == ["S\u00e3o"] * 2


def test_typed_columns():
    table = pa.table(
        {
            "Transaction ID": [1],
            "timestamp": pa.array([NOON * 1000], pa.timestamp("ns")),
            "score": pa.array([0.42], pa.float32()),
            "amount": [Decimal("1.234")],
        }
    )
    [event] = Decoder(configured(scores={"threshold": 0.42}), None).columns(table).events.to_pylist()
    assert (event["time"], event["score"], event["amount"]) == (NOON, 0.42, 1.234)


def test_label_values_and_feeds():
    feeds = [{"topic": "cases", "values": {"RFI": "ignored"}}, {"topic": "chargebacks", "all_fraud": True}]
    labels = {"maturity": "2d", "values": {"fraud": ["CB", 4837], "declined": ["stop"]}, "feeds": feeds}
    words = ["cb", 4837, "No", 1.0, "STOP", "rfi", "what", None]
    decoded = decode(*(message(is_fraud=word) for word in words), feed=0, labels=labels)
    assert decoded.events["label"].to_pylist() == [Label.FRAUD] * 2 + [
        Label.LEGIT,
        Label.FRAUD,
        Label.DECLINED,
    ]
    assert (decoded.ignored, decoded.faults.counts()) == (1, {"bad_label": 1, "missing_label": 1})
    assert decode(message(), feed=1, labels=labels).events["label"].to_pylist() == [Label.FRAUD]


def test_a_bare_date_is_the_end_of_its_day_but_never_in_the_future():
    days = [date(2026, 3, 1), datetime.now(UTC).date()]
    decoded = decode(*(message(timestamp=str(day), is_fraud=1) for day in days), feed=0)
    past, today = decoded.events["time"].to_pylist()
    assert past == NOON - 12 * HOUR + DAY - 1
    assert wall_clock() - MINUTE < today <= wall_clock()


def test_a_forgotten_threshold_stops_the_reading():
    with pytest.raises(UserError, match=r"scores\.threshold"):
        decode(*[message()] * 20, scores={})
    assert len(decode(message(threshold=0.3), *[message()] * 20, scores={}).events) == 1


@pytest.mark.parametrize(
    ("scores", "said"),
    [
        ({"threshold": 500}, "outside the range"),
        ({"range": [1, 0]}, "less than"),
        ({"fields": {"risk": "score"}}, "not a field"),
        ({"fields": {"currency": "amount.currency"}}, "cannot also hold"),
        ({"timezone": "Rome"}, "time zone"),
        ({"time_format": "dd/MM/yyyy"}, "pattern"),
    ],
)
def test_settings_that_cannot_work_are_refused(scores, said):
    with pytest.raises(ValidationError, match=said):
        configured(scores=scores)


@pytest.mark.parametrize("seed", range(20))
def test_fuzz_never_crashes_and_a_message_reads_the_same_in_any_company(seed):
    draw = random.Random(seed)
    odd = [
        None,
        True,
        {},
        [[]],
        "",
        "-",
        1e308,
        -0.0,
        2**64,
        "1e999",
        "١٢",
        "\ud800",
        "\0",
        "5%",
        "(1,5)",
        "€",
    ]
    odd += [
        "9999-12-31",
        "0000-00-00",
        "31.12.1969 23:59",
        "2026-03-01T24:00:00",
        "12/13/14",
        0,
        1,
        0.5,
        "1.",
    ]
    names = [
        *GOOD,
        "amount",
        "currency",
        "model",
        "threshold",
        "blocked",
        "propensity",
        "country",
        "is_fraud",
    ]

    def mutant():
        raw = bytearray(message(**{"is_fraud": 1} | {draw.choice(names): draw.choice(odd) for _ in range(2)}))
        for _ in range(draw.choice([0, 0, 1, 3])):
            raw[draw.randrange(len(raw))] = draw.choice([draw.randrange(256), *b'0123456789"{[.,e-'])
        return bytes(raw)

    messages = [mutant() for _ in range(1000)]
    settings = {"segments": ["country"], "scores": {"threshold": 0.5, "timezone": "Asia/Tokyo"}}
    feed = draw.choice([None, 0])
    decoded = decode(*messages, feed=feed, **settings)
    assert 0 < len(decoded.events) < len(messages)
    assert len(decoded.events) + len(decoded.rejects(str)) + decoded.ignored == len(messages)
    for row in draw.sample(range(len(messages)), 10):
        alone = decode(messages[row], feed=feed, **settings)
        assert alone.faults.codes[0] == decoded.faults.codes[row], messages[row]
        assert alone.events.to_pylist() == decoded.events.filter(decoded.rows == row).to_pylist()


def test_ids_of_every_length_hash_as_the_reference_does():
    draw = random.Random(0)
    texts = ["x" + "".join(draw.choices("abé9-", k=length)) for length in [*range(70), 500] * 300]
    table = pa.table(
        {"transaction_id": texts, "timestamp": [1_700_000_000] * len(texts), "score": [0.5] * len(texts)}
    )
    assert ids(Decoder(configured(), None).columns(table)) == [*map(hashed, texts)]
    assert decode(message(transaction_id="x" * 1025)).faults.counts() == {"bad_transaction_id": 1}


@pytest.mark.parametrize("key", ["*", "0", "a b", 'a"b', "a\\b", "a'b", "a/b~0", "$", "a[0]", "é", "a..b"])
def test_any_key_is_just_a_key(key):
    settings = {"scores": {"threshold": 0.5, "fields": {"score": key, "amount": f"in.{key}"}}}
    events = decode(message(**{"in": {"other": 1, key: 12}, key: 0.25}), **settings).events
    assert (events["score"][0].as_py(), events["amount"][0].as_py()) == (0.25, None if "." in key else 12)

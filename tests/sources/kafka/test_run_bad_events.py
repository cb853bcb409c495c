"""Bad messages and odd times, through Kafka and the installed command."""

import json
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from monitor.times import iso
from tests.support.broker import as_bytes
from tests.support.reading import START, instant, score
from tests.support.running import Running, messages_read

SECRET = "4111111111111111"


def transactions(snapshot, window="1d"):
    wanted = {"window": window, "view": "observed", "segment": {}}
    return sum(each["transactions"] for each in snapshot["windows"] if wanted.items() <= each.items())


def test_each_bad_message_is_rejected_alone_under_a_memory_cap(broker, topics, tmp_path):
    def bad(**fields):
        return as_bytes(score(0, card=SECRET, **fields))

    huge = bad(note="x" * 50_000_000)
    by_reason = {
        "invalid_json": [bad()[:-9]] * 1000,
        "invalid_utf8": [bad(note="@").replace(b"@", b"\xff\xfe")],
        "tombstone": [None],
        "bad_score": [bad(score=True), bad(score=float("inf")), bad(score=float("nan"))],
        "score_out_of_range": [bad(score=1.5)],
        "bad_transaction_id": [bad(transaction_id={"id": 1})],
        "too_deep": [bad(note=0).replace(b"0}", b"[" * 10_000 + b"]" * 10_000 + b"}")],
        "too_large": [huge],
    }
    messages = [message for group in by_reason.values() for message in group]
    mixed = [each for number, message in enumerate(messages) for each in (message, score(number))]
    broker.produce(topics.scores, mixed, partition=0)
    # A few kilobytes on the wire, and a gigabyte once inflated.
    broker.produce(topics.scores, [huge] * 20 + [score(5000)], partition=1, compression_type="zstd")
    with Running(tmp_path, topics.settings()) as monitor:
        snapshot = monitor.until_read(len(mixed) + 21)
        assert monitor.peak_megabytes() < 700
        assert monitor.stop() == 0
    expected = {reason: len(group) for reason, group in by_reason.items()} | {"too_large": 21}
    assert snapshot["rejected"]["scores"] == expected
    assert snapshot["counts"]["scores"] == len(messages) + 1
    assert len(monitor.log.splitlines()) < 10
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert SECRET.encode() not in kept + json.dumps(snapshot).encode()


def test_fuzzed_messages_are_all_counted(broker, topics, tmp_path):
    chance, messages = random.Random(7), []
    scraps = [b"", b"\0", b"\xff", b'"', b"\\", b"{", b"[", b"null", b"-", b"e999", b"\\ud800", b","]
    for number in range(5000):
        message = as_bytes(score(number, amount=12.5, model="m", blocked=False, is_fraud=True))
        for _ in range(chance.randrange(3)):
            at = chance.randrange(len(message))
            message = message[:at] + chance.choice(scraps) + message[at + chance.randrange(6) :]
        messages.append(message)
    broker.produce(topics.scores, messages)
    broker.produce(topics.labels, messages)
    with Running(tmp_path, topics.settings()) as monitor:
        snapshot = monitor.until_read(10_000)
    assert messages_read(snapshot) == 10_000
    assert min(snapshot["counts"][name] for name in ("scores", "labels", "rejected_scores")) > 1000


def test_a_thousand_events_at_one_instant_and_three_stray_stamps(broker, topics, tmp_path):
    crowd = [score(number, timestamp=START + 3000) for number in range(3000, 4000)]
    stamps = {"1970": "1970-01-01T00:00:01Z", "ahead": START + 2 * 86_400, "2099": "2099-01-01T00:00:00Z"}
    strays = [score(0, transaction_id=name, timestamp=stamp) for name, stamp in stamps.items()]
    early = [score(number) for number in range(3000)]
    broker.produce(topics.scores, early[:1500] + strays + early[1500:] + crowd)
    with Running(tmp_path, topics.settings()) as monitor:
        snapshot = monitor.until_read(4003)
    assert snapshot["as_of"] == iso(instant(3000))
    assert transactions(snapshot) == transactions(snapshot, "7d") == 4000
    assert snapshot["rejected"]["scores"] == {"future_timestamp": 1}


def test_the_night_when_summer_time_ends(broker, topics, tmp_path):
    """In Rome, 02:00 to 03:00 came twice on 26 October 2025. A day's window is still 24 hours."""
    first = datetime(2025, 10, 25, 6, tzinfo=UTC)
    local = [(first + timedelta(minutes=n)).astimezone(ZoneInfo("Europe/Rome")) for n in range(26 * 60)]
    spelled = [str(moment if n % 2 else moment.replace(tzinfo=None)) for n, moment in enumerate(local)]
    broker.produce(topics.scores, [score(n, timestamp=stamp) for n, stamp in enumerate(spelled)])
    with Running(tmp_path, topics.settings(scores_section={"timezone": "Europe/Rome"})) as monitor:
        snapshot = monitor.until_read(len(local))
    assert snapshot["as_of"] == "2025-10-26T07:59:00Z"
    assert (transactions(snapshot), transactions(snapshot, "7d")) == (24 * 60, 26 * 60)

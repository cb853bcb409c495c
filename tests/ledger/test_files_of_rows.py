"""The files follow the commits, and daily summaries stand in for rows only where they are alike."""

import random

import pytest

from monitor.errors import UserError
from monitor.ledger.cells import Grouping, Span, summed
from monitor.ledger.ledger import Ledger
from monitor.ledger.queries import largest, summaries
from monitor.times import DAY, HOUR, MINUTE
from tests.support.events import START, Monitor, configured, label, score

EVERYTHING = Span(START - DAY, START + 99 * DAY)


def files_of(monitor):
    return {path.name for path in (monitor.folder / "rows").iterdir()}


def rows_in(ledger):
    return sum(ledger.tally(EVERYTHING, Grouping(None))["rows"].to_pylist())


def test_a_trickle_of_batches_leaves_few_files(tmp_path):
    monitor = Monitor(tmp_path, configured())
    for number in range(100):
        monitor.send(score(number, number * MINUTE), now=number * MINUTE)
    assert len([name for name in files_of(monitor) if name.startswith("scores")]) <= 5
    assert rows_in(monitor.engine.ledger) == 100


def test_the_files_of_a_batch_that_never_committed_count_for_nothing(tmp_path):
    monitor = Monitor(tmp_path, configured())
    monitor.send(score("a", 0), now=0)
    before = files_of(monitor)
    with pytest.raises(KeyboardInterrupt), monitor.engine.ledger.transaction():
        monitor.engine.ledger.store(monitor.batch(score("b", 0), label("a", 0)), None)
        raise KeyboardInterrupt
    assert files_of(monitor) > before
    monitor.restart()
    assert (files_of(monitor), rows_in(monitor.engine.ledger)) == (before, 1)


def test_a_reader_keeps_the_rows_that_ingest_merges_and_expires_meanwhile(tmp_path):
    monitor = Monitor(tmp_path, configured(retention="3d"))
    monitor.send(score("a", HOUR), now=HOUR)
    held = files_of(monitor)
    with monitor.engine.ledger.reader() as reader:
        monitor.send(score("b", HOUR), now=HOUR)
        monitor.send(now=9 * DAY)
        assert (rows_in(reader), rows_in(monitor.engine.ledger)) == (1, 0)
    monitor.send(now=10 * DAY)
    assert not any(name.startswith("scores") for name in held & files_of(monitor))


@pytest.mark.parametrize("loss", [lambda path: path.unlink(), lambda path: path.write_bytes(b"cut")])
def test_a_lost_file_stops_the_start(tmp_path, loss):
    monitor = Monitor(tmp_path, configured())
    monitor.send(score("a", 0), now=0)
    monitor.close()
    loss(next((tmp_path / "rows").glob("scores-*")))
    with pytest.raises(UserError, match="is damaged"):
        Ledger(tmp_path, monitor.config)


CHANGES = {
    "none": {},
    "rates": {"figures": {"currency_rates": {"USD": 0.5}}},
    "thresholds": {"scores": {"threshold": 0.5, "thresholds": {"review": 0.3001}}},
    "range": {"scores": {"threshold": 0.5, "range": [0, 2]}},
}


@pytest.mark.parametrize("change", [*CHANGES, "models beyond the summaries' cap"])
def test_a_long_tally_is_the_sum_of_short_ones(tmp_path, monkeypatch, change):
    """Those of under a day are always read from the rows."""
    rng, monitor = random.Random(1), Monitor(tmp_path, configured(retention="7d"))
    for day in range(10):
        monkeypatch.setattr(summaries, "_NAMES_A_DAY", 1 if change not in CHANGES and day == 5 else 300)
        if day == 6:
            monitor.restart(configured(retention="7d", **CHANGES.get(change, {})))
        events = []
        for number in range(day * 200, day * 200 + 200):
            time, facts = day * DAY + rng.randrange(-DAY, DAY), {"amount": 10.5, "currency": "USD"}
            events.append(score(number, time, 0.3 + rng.random() / 1000, model=rng.choice("ab"), **facts))
            events += [label(number, time + rng.randrange(3 * DAY))] * (rng.random() < 0.3)
        monitor.send(*events, now=day * DAY + 20 * HOUR)

    def cells(*spans):
        table = summed([monitor.engine.ledger.tally(span, Grouping()) for span in spans])
        return sorted(table.to_pylist(), key=str)

    for _ in range(10):
        start, known_by = START + rng.randrange(5 * 24) * HOUR, START + rng.randrange(8 * 24, 11 * 24) * HOUR
        parts = [Span(at, at + 20 * HOUR, known_by) for at in range(start, start + 140 * HOUR, 20 * HOUR)]
        assert cells(Span(start, parts[-1].end, known_by)) == cells(*parts) != []


def test_the_largest_values_are_found_among_more_than_are_counted_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(largest, "_MOST_COUNTED", 20)
    monkeypatch.setattr("monitor.ledger.sums._LEAST_TO_MERGE", 1)
    monkeypatch.setattr("monitor.ledger.storage.table.MOST_ROWS", 50)
    monitor = Monitor(tmp_path, configured(segments=["shop"]))
    shops = ["large" if n % 5 == 0 else "medium" if n % 10 == 1 else f"shop {n}" for n in range(1000)]
    monitor.send(*(score(n, n, shop=shop) for n, shop in enumerate(shops)), now=HOUR)
    assert monitor.engine.ledger.largest(EVERYTHING, "shop", 2) == [("large", 200), ("medium", 100)]

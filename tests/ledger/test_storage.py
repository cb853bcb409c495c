"""Tables of slabs, at a small scale, against plain lists of the same rows."""

import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from monitor.errors import UserError
from monitor.ledger.columns import Columns, joined
from monitor.ledger.storage import slab, table
from monitor.ledger.storage.packing import packed
from monitor.ledger.storage.table import Ends, Filter, Table
from monitor.ledger.sums import sums_by, total

RNG = np.random.default_rng(0)
CENTS = RNG.lognormal(4, 1, 1000).round(2)


@pytest.mark.parametrize(
    ("values", "width"),
    [
        (np.full(9, 0.42), 0),
        (np.full(9, np.nan), 0),
        (CENTS, 3),
        (np.append(CENTS, np.nan), 3),
        (np.append(CENTS, 0.1 + 0.2), 7),  # beyond the sample
        (np.array([0.5, np.nan]), 1),
        (np.array([-1e308, 1e308, 5e-324, -np.inf, np.nan]), 8),
        (np.array([2.0**53 + 2, 1, 3]), 8),
        (RNG.random(1000), 7),
        (1_700_000_000_000_000 + np.arange(1000) * 1000, 2),
        (np.append(np.arange(1000) * 1000, [1, 0]), 3),
        (np.array([-(2**63), 2**63 - 1, 0]), 8),
        (np.array([0, 2**64 - 1, 2**63, 1], np.uint64), 8),
        (np.array([0, 2**32 - 1, 7], np.uint32), 4),
        (np.array([True, False]), 1),
    ],
)
def test_a_column_comes_back_exactly_from_few_bytes(values, width):
    packing, codes = packed(values)
    neighbours = np.uint64(2**64 - 256**packing.width)  # the next column's bytes
    np.testing.assert_array_equal(packing.unpacked(codes | neighbours), values, strict=True)
    assert packing.width == width


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS", 64)
    monkeypatch.setattr(slab, "PAGE", 4)
    monkeypatch.setattr(slab, "_AT_ONCE", 10)


def batch_of(rng, after, late):
    shops = rng.choice([[None], ["a"], ["a", "b", None], [f"shop {n}" for n in range(50)]])
    rows = [
        {
            "time": after + rng.randrange(-100, 20),
            "amount": rng.choice([-1.0, rng.random(), round(rng.random(), 2)]),
            "shop": rng.choice(shops),
        }
        for _ in range(rng.choice([1, 2, 7, 30, 150]))
    ]
    return [row | {"known": after + rng.randrange(30)} for row in rows] if late else rows


def stored(rows):
    columns = pa.Table.from_pylist(rows)
    if columns["shop"].type == pa.null():  # as if the segment had not been configured then
        columns = columns.drop_columns("shop")
    return Columns.of(columns)


def listed(columns):
    rows = columns.to_arrow().to_pylist() if columns.rows else []
    return sorted(({"shop": None} | row for row in rows), key=lambda row: row["seq"])


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_table_gives_back_its_rows_through_merging_and_expiry(tmp_path, small, seed, late):
    rng, kept, subject = random.Random(seed), [], Table(tmp_path, "rows", [], Ends())
    for now in range(0, 600, 10):
        rows = batch_of(rng, now, late)
        kept += [row | {"seq": subject.stop + number} for number, row in enumerate(rows)]
        subject.append(stored(rows), era=now // 200)
        if rng.random() < 0.2:
            subject.expire(now - 80)
            kept = [row for row in kept if row["time"] > now - 80]

        times, seqs = sorted(rng.sample(range(now - 150, now + 50), 2)), rng.randrange(subject.stop)
        wanted = Filter(*times, first=seqs // 2, stop=seqs + 50)
        if late:
            wanted = wanted._replace(known_after=now - 40, known_by=now + 5)
        assert listed(joined(list(subject.scan(wanted, ["seq", *rows[0]])))) == [
            row
            for row in kept
            if wanted.start < row["time"] <= wanted.end
            and wanted.first <= row["seq"] < wanted.stop
            and wanted.known_after < row.get("known", 0) <= wanted.known_by
        ]
        if not late:
            chosen = sorted(rng.sample(range(subject.stop + 5), 5))
            assert listed(subject.take(np.array(chosen))) == [row for row in kept if row["seq"] in chosen]
    assert len(subject.slabs) < 30


def test_rows_in_order_of_time_keep_their_seq_when_a_merged_slab_is_cut(tmp_path, small):
    subject = Table(tmp_path, "rows", [], Ends())
    for size in (31, 10, 24):
        subject.append(Columns(size, {"time": -np.arange(size), "known": np.arange(size)}))
    for first in range(65):
        found = joined(list(subject.scan(Filter(first=first), ["seq"])))
        assert sorted(found["seq"]) == list(range(first, 65))


def test_no_damaged_byte_goes_unnoticed(tmp_path, small):
    subject = Table(tmp_path, "rows", [], Ends())
    subject.append(Columns(40, {"time": np.arange(40), "amount": CENTS[:40]}))
    [path] = tmp_path.iterdir()
    sound = path.read_bytes()
    for place in range(len(sound)):
        path.write_bytes(sound[:place] + bytes([sound[place] ^ 4]) + sound[place + 1 :])
        with pytest.raises(UserError, match="is damaged"):
            subject.take(np.arange(0, 40, 3))


@pytest.mark.parametrize("seed", range(20))
def test_sums_agree_with_a_counter_for_any_kinds_of_key(seed):
    rng, expected, parts = np.random.default_rng(seed), Counter(), []
    kinds = [
        np.array([True, False]),
        np.array([7]),
        np.arange(-3, 3),
        np.arange(900) + 2**40,
        np.arange(-(2**19), 2**19, 997),
        np.array([-(2**63), 2**63 - 1]),
        np.array([2**64 - 1, 2**64 - 3], np.uint64),
        np.array([0.1, 0.5, np.inf]),
    ]
    chosen = [kinds[number] for number in rng.integers(len(kinds), size=rng.integers(1, 9))]
    for rows in rng.choice([1, 2, 500], 3):
        keys = {str(n): rng.choice(its, rng.choice([1, rows, rows])) for n, its in enumerate(chosen)}
        columns, signs = Columns(rows, keys), rng.choice([-1.0, 1.0], rng.choice([1, rows]))
        parts.append(sums_by(columns, {"sign": signs}))
        for row in columns.having(sign=signs).to_arrow().to_pylist():
            expected[tuple(row[name] for name in keys)] += row["sign"]
    found = total(parts, ["sign"]).to_arrow().to_pylist()
    assert sorted(tuple(row.values()) for row in found) == sorted((*k, n) for k, n in expected.items() if n)

import gzip
import json
import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.errors import UserError
from monitor.events.schema import Label
from monitor.sources.files import lines, reader, source
from monitor.sources.files.labelled import read_labelled
from monitor.sources.files.source import FileSource
from monitor.times import DAY, HOUR, MINUTE, iso
from tests.support.events import START, configured

HEADER = "transaction_id,timestamp,score,amount\n"
FIRST, SECOND = "007,2022-03-04T10:00:00Z,0.25,1234.5\n", "7,2022-03-14T15:30:00Z,0.5,12\n"
CLEAN = HEADER + FIRST + SECOND


@pytest.fixture
def replay(tmp_path):
    def batches(scores, labels=None, /, until=None, step=None, **settings):
        for name, content in (("scores", scores), ("labels", labels)):
            if isinstance(content, pa.Table):
                pq.write_table(content, tmp_path / name)
            elif content is not None:
                (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        paths = str(tmp_path / "sc*"), None if labels is None else str(tmp_path / "labels")
        return list(FileSource(*paths, configured(**settings), until, step).batches({}))

    return batches


def joined(batches, kind):
    return pa.concat_tables(getattr(batch, kind) for batch in batches)


SAVED = {
    "semicolons": "transaction_id;timestamp;score;amount\n"
    "007;04.03.2022 10:00;0,25;1.234,50 €\n7;14.03.2022 15:30;0,5;12\n;;;\n",
    "american": HEADER + '007,3/4/2022 10:00 AM,25%,"$1,234.50"\n7,3/14/2022 3:30 PM,50%,$12.00',
    "british": HEADER + "007,04/03/2022 10:00,.25,1234.5\n7,14/03/2022 15:30,.5,12\n",
    "tabs": CLEAN.replace(",", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Scores, March\n\n Transaction ID ,TIMESTAMP,Score,Amount\n\n" + FIRST + ",,,\n" + SECOND,
    "joined": HEADER + FIRST + HEADER + SECOND,
    "spaced": CLEAN.replace(",", ", ").replace("0.25", '"0.25"'),
    "trailing": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "notes": "note," + HEADER + '"two\nlines, ""quoted""",' + FIRST + '5" screen,' + SECOND,
    "gzip": gzip.compress(CLEAN.encode()),
    "json": "\n\n".join(
        json.dumps(dict(zip(("TransactionId", "timestamp", "score", "amount"), row.split(","), strict=True)))
        for row in (FIRST, SECOND)
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(replay, form):
    [clean], [saved] = replay(CLEAN), replay(SAVED[form])
    assert clean.scores["amount"].to_pylist() == [1234.5, 12]
    assert saved == clean


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        (HEADER, "holds no scores"),
        (FIRST + SECOND, "no header"),
        (CLEAN.replace("score", "risk"), r"no column `score`.*'risk'.*scores\.fields\.score"),
        (CLEAN.replace("amount", "score"), "two columns"),
        (CLEAN.replace(",0.", ",7"), r"scores\.range"),
        (HEADER + "1,03/04/2022,0.5,1\n", "day first or month first"),
        (HEADER + '1,2022-03-04,1,"1,234"\n', "decimal_mark"),
        (HEADER + "1,44624.5,0.5,1\n", "spreadsheet"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ('[\n{"score": 1},\n{"score": 0}\n]', "JSON Lines"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "cut short"),
        (b"PAR1 and no more", "cut short"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(replay, content, said):
    with pytest.raises(UserError, match=said):
        replay(content)


@pytest.mark.parametrize("block", [100, 1 << 20])
def test_a_bad_line_costs_that_line_alone(replay, monkeypatch, block):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", block)
    bad = [b'"open,2022-03-04,0.1,1\n', b"short,2022\n", b"\xff,2022-03-04,0.1,1\n", b"x" * 5000 + b"\n"]
    content = HEADER.encode() + b"".join(line + FIRST.encode() * 3 for line in bad)
    batches = replay(content, limits={"message_bytes": 200})
    assert len(joined(batches, "scores")) == 12
    assert {row["place"].split()[-1]: row["reason"] for row in joined(batches, "rejects").to_pylist()} == {
        "2": "malformed_row",
        "6": "malformed_row",
        "10": "invalid_utf8",
        "14": "too_large",
    }


@pytest.mark.parametrize("block", range(60, 200, 17))
def test_quoted_lines_and_the_order_of_dates_hold_across_blocks(replay, monkeypatch, block):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", block)
    rows = "".join(f'"a\nb\nc",{day},{day:02}/03/2022,0.5,1\n' for day in range(1, 15))
    [batch] = replay("note," + HEADER + rows)
    assert [iso(time)[:10] for time in batch.scores["time"].to_pylist()] == [
        f"2022-03-{day:02}" for day in range(1, 15)
    ]


@pytest.mark.parametrize("instants", [3, 5000])
def test_shuffled_rows_come_in_time_order_and_now_is_true(replay, monkeypatch, tmp_path, instants):
    monkeypatch.setattr(reader, "_CHUNK_ROWS", 700)
    monkeypatch.setattr(source, "_BATCH_ROWS", 512)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    rows = np.arange(5000)
    times = START + np.random.default_rng(1).integers(instants, size=len(rows)) * MINUTE
    scores = pa.table({"transaction_id": rows, "timestamp": times, "score": rows / len(rows)})
    labels = pa.table({"transaction_id": rows, "timestamp": times + HOUR, "is_fraud": rows % 2})[:500]
    batches = replay(scores, labels, step=HOUR)
    assert joined(batches, "scores")["score"].to_pylist() == list(
        np.argsort(times, kind="stable") / len(rows)
    )
    every = np.concatenate([times, times[:500] + HOUR])
    delivered = np.cumsum([len(batch.scores) + len(batch.labels) for batch in batches])
    assert all(count >= (every <= batch.now).sum() for count, batch in zip(delivered, batches, strict=True))
    nows = [batch.now for batch in batches]
    assert nows == sorted(nows)
    assert (delivered[-1], nows[-1]) == (5500, every.max())
    assert set(range(START + HOUR, nows[-1], HOUR)) <= set(nows)
    assert max(len(batch.scores) for batch in batches) < 2500
    assert not list(tmp_path.glob("fraud-monitor-*"))


def test_spreadsheet_days(replay):
    content = HEADER + "007,44624.41666667,0.25,1234.5\n7,44634.64583333,0.5,12\n"
    assert replay(content, scores={"threshold": 0.5, "time_format": "spreadsheet"}) == replay(CLEAN)


def test_the_end_of_a_replay(replay):
    minutes = [START + minute * MINUTE for minute in range(10)]
    rows = [f"{time},{iso(time)},0.5,1\n" for time in (0, *minutes, START + 90 * DAY)]
    scores = HEADER + "".join(rows) + f"bad,{iso(START + DAY)},x,1\n"
    labels = f"transaction_id,timestamp,is_fraud\n1,{iso(START + 9 * DAY)},1\n"
    batches = replay(scores, labels, step=DAY)
    assert batches[0].now >= START
    assert batches[-1].now == minutes[-1] + 2 * DAY
    assert [len(joined(batches, kind)) for kind in ("scores", "labels", "rejects")] == [12, 1, 1]
    [cut] = replay(scores, labels, until=minutes[4])
    assert (cut.now, len(cut.scores), len(cut.labels), len(cut.rejects)) == (minutes[4], 6, 0, 0)


LABELLED = "transaction_id,timestamp,score,is_fraud\n" + "".join(
    f"{row},2022-03-04,0.{row},{word}\n" for row, word in enumerate(["yes", "", "0", "perhaps"])
)


def test_a_label_column_counts_only_without_a_label_file(replay):
    [batch] = replay(LABELLED)
    assert batch.scores["label"].to_pylist() == [Label.FRAUD, Label.NONE, Label.LEGIT, Label.NONE]
    assert batch.rejects.select(["feed", "reason"]).to_pylist() == [{"feed": "labels", "reason": "bad_label"}]
    [batch] = replay(LABELLED, "transaction_id,timestamp,is_fraud\n")
    assert set(batch.scores["label"].to_pylist()) == {Label.NONE}


def test_a_files_label_column_outranks_all_fraud(replay):
    labels = {"maturity": "2d", "feeds": [{"topic": "chargebacks", "all_fraud": True}]}
    for column, value, expected in (("", "", Label.FRAUD), (",is_fraud", ",0", Label.LEGIT)):
        [batch] = replay(CLEAN, f"transaction_id,timestamp{column}\n7,2022-03-15{value}\n", labels=labels)
        assert batch.labels["label"].to_pylist() == [expected]


def test_a_labelled_file_needs_no_ids_and_takes_any_scale(tmp_path):
    (tmp_path / "file").write_text("Risk;Label\n-3,5;no\n900;yes\n7;\nx;no\n1;perhaps\n")
    read = read_labelled(tmp_path / "file", score="risk")
    assert read.table.to_pydict() == {
        "score": [-3.5, 900, 7],
        "label": [Label.LEGIT, Label.FRAUD, Label.NONE],
    }
    assert read.rejects == {"bad_score": 1, "bad_label": 1}


def test_nested_and_dotted_parquet_columns(replay):
    common = {"transaction_id": [1], "timestamp": [START]}
    scores = {"threshold": 0.5, "fields": {"score": "risk.score", "model": "risk.model"}}
    for columns in ({"Risk": [{"score": 0.3, "model": "v2"}]}, {"risk.score": [0.3], "risk.model": ["v2"]}):
        [batch] = replay(pa.table(common | columns), scores=scores)
        assert batch.scores.select(["score", "model"]).to_pylist() == [{"score": 0.3, "model": "v2"}]


def test_a_short_row_in_a_very_wide_file(replay):
    features = "".join(f"f{column}," for column in range(1500))
    [batch] = replay(features + HEADER + features + FIRST + SECOND)
    assert (len(batch.scores), batch.rejects["reason"].to_pylist()) == (1, ["malformed_row"])


@pytest.mark.parametrize("content", ["", "\n"])
def test_an_empty_labels_file_holds_no_labels(replay, caplog, content):
    batches = replay(CLEAN, content)
    assert (len(joined(batches, "scores")), len(joined(batches, "labels"))) == (2, 0)
    assert "holds no labels" in caplog.text

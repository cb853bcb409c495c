"""The review and the status page, served over HTTP and read in a real browser."""

import csv
import io
import json
import subprocess
import urllib.error
import urllib.request
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.serve.board import Board
from monitor.serve.http import serving
from monitor.sources.source import Reading
from monitor.times import DAY, HOUR
from tests.support.boards import board_of, config_of
from tests.support.browser import chromium, quiet_page
from tests.support.events import Monitor, configured, label, score
from tests.support.running import COMMAND

ROWS = 6000
MODEL = '</script><img src=x onerror="alert(1)">'
SHOPS = ("<script>alert(2)</script>", "=1+1", "@a;-b", "Zürich")
random = np.random.default_rng(0)
FRAUD = random.random(ROWS) < 0.05
SCORES = np.round(1 / (1 + np.exp(-random.normal(np.where(FRAUD, 1, -3), 1.5))), 3)  # many sit on a threshold
TIMES = HOUR + np.arange(ROWS) * (20 * DAY // ROWS)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    costs = {"false_positive": {"fixed": 5}, "false_negative": {"amount_rate": 1}}
    config = configured(
        scores={"threshold": 0.9}, segments=["shop"], costs=costs, http={"port": 0}, windows=["7d"]
    )
    scores = [
        score(row, int(TIMES[row]), SCORES[row], amount=100, model=MODEL, shop=SHOPS[row % 4])
        for row in range(ROWS)
    ]
    labels = [label(int(row), int(TIMES[row]) + HOUR) for row in np.flatnonzero(FRAUD)]
    with closing(Monitor(tmp_path_factory.mktemp("state"), config)) as monitor:
        monitor.send(*scores, *labels, now=22 * DAY + 2 * HOUR)
        with serving(Board(config, Reading, monitor.engine.ledger.reader, monitor.engine.snapshot())) as url:
            yield url


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def get(url):
    with urllib.request.urlopen(url) as reply:
        return reply.read()


def test_the_slider_gives_exact_counts_and_moves_the_points_on_a_page_that_is_one_file(
    url, browser, tmp_path
):
    (path := tmp_path / "review.html").write_bytes(get(f"{url}/review"))
    with quiet_page(browser, path.as_uri()) as page:
        assert page.inner_text("h1").startswith("Lower the threshold to 0.")
        last, seen = int(page.get_attribute("#slider", "max")), set()
        for step in (0, last // 4, last // 2, last - 9, last):
            page.fill("#slider", str(step))
            seen.add(threshold := float(page.inner_text("#threshold")))
            flagged = threshold <= SCORES
            exact = [
                (FRAUD & flagged).sum(),
                (~FRAUD & flagged).sum(),
                (FRAUD & ~flagged).sum(),
                (~FRAUD & ~flagged).sum(),
            ]
            assert [page.inner_text(f"#{cell}") for cell in ("tp", "fp", "fn", "tn")] == [
                f"{n:,}" for n in exact
            ]
            point = (
                "id => { const dot = document.getElementById(id).data.at(-1); return [dot.x[0], dot.y[0]] }"
            )
            recall = flagged[FRAUD].mean()
            assert page.evaluate(point, "roc") == pytest.approx([flagged[~FRAUD].mean(), recall])
            assert page.evaluate(point, "precision") == pytest.approx([recall, FRAUD[flagged].mean()])
            assert page.evaluate(point, "cost")[1] == pytest.approx(
                (5 * exact[1] + 100 * exact[2]) * 7 / 20, rel=0.01
            )
        assert len(seen) == 5

        page.click("button:text('Today')")
        assert page.inner_text("#threshold") == "0.9"
        page.uncheck("[data-log]")
        assert page.evaluate("document.getElementById('roc').layout.xaxis.type") == "linear"
        assert not page.is_visible("#figures")
        page.check("#statistics")
        assert page.is_visible("#figures")
        with page.expect_download() as download:
            page.click("text=Download CSV")
        assert download.value.path().read_bytes() == get(f"{url}/review.csv")


@pytest.mark.parametrize("path", ["/", "/review"])
def test_names_stay_text_and_the_page_fits_a_phone(url, browser, path):
    with quiet_page(browser, url + path, width=360) as page:
        text = page.inner_text("body")
        assert MODEL in text and page.locator("img").count() == 0
        assert path == "/" or all(shop in text for shop in SHOPS)
        assert page.locator(".js-plotly-plot").count() >= 4
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_evaluate_writes_the_same_slider_for_one_file(browser, tmp_path):
    pq.write_table(pa.table({"score": SCORES * 1000, "is_fraud": FRAUD}), tmp_path / "<b>.parquet")
    subprocess.run([COMMAND, "evaluate", "<b>.parquet", "-o", "page.html"], cwd=tmp_path, check=True)
    with quiet_page(browser, (tmp_path / "page.html").as_uri()) as page:
        assert "<b>.parquet" in page.inner_text("header")
        assert page.inner_text("#reading").endswith("the suggested threshold.")
        page.fill("#slider", "60")
        flagged = float(page.inner_text("#threshold")) <= SCORES * 1000
        assert page.inner_text("#fp") == f"{(flagged & ~FRAUD).sum():,}"


def test_names_stay_text_in_a_spreadsheet(url):
    text = get(f"{url}/review.csv").decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {row["value"] for row in rows} == {"", SHOPS[0], "'=1+1", "'@a;'-b", "Zürich"}
    [advised] = [row for row in rows if (row["segment"], row["note"]) == ("all", "advised")]
    assert float(advised["threshold"]) == json.loads(get(f"{url}/review.json"))["recommended_threshold"]
    parts = [
        float(row["weekly_change_in_cost"])
        for row in rows
        if (row["segment"], row["note"]) == ("shop", "advised")
    ]
    assert sum(parts) == pytest.approx(float(advised["weekly_change_in_cost"]), abs=0.05)


@pytest.mark.parametrize(
    ("query", "said"), [("model=nobody", "no model named nobody"), ("until=soon", "not a time")]
)
def test_a_bad_question_is_answered_with_its_cause(url, query, said):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        get(f"{url}/review?{query}")
    assert refusal.value.code == 400 and said in refusal.value.read().decode()


@pytest.mark.parametrize(("age", "said"), [(0, "Waiting for the first events"), (HOUR, "out of date")])
def test_a_blind_or_stuck_monitor_does_not_say_that_all_is_well(tmp_path, age, said):
    config = config_of(http={"port": 0})
    with closing(Monitor(tmp_path, config)) as monitor:
        board = board_of(monitor.engine.snapshot(), config)
    board.fresh_at -= age
    with serving(board) as url:
        page = get(url).decode()
    assert said in page and "No alert is firing" not in page

"""Every query of the committed dashboards, on a real Prometheus: the demo's stream backfilled, then scraped.

The stream also has what the demo lacks and a panel is there to show: a challenger, a change of threshold, and
a burst of rejects, whose alert resolves.
"""

import json
import re
import time
from dataclasses import replace

import pyarrow as pa
import pytest

from deploy.generate import ROOT
from monitor.events.schema import REJECTS
from monitor.serve.backfill import backfilling
from monitor.serve.http import serving
from monitor.service import opened
from monitor.simulator.scenarios import config_for, scenario
from monitor.simulator.source import SimulatedSource
from monitor.sources.source import Reading
from monitor.times import DAY, SECOND, WEEK, wall_clock
from tests.support.boards import board_of
from tests.support.prometheus import eventually, prometheus

DAYS = 112
BOARDS = {
    path.stem: json.loads(path.read_text()) for path in sorted((ROOT / "grafana/dashboards").glob("*.json"))
}
PANELS = [
    pytest.param(panel, id=f"{uid}: {panel['title']} {panel['id']}")
    for uid, board in BOARDS.items()
    for panel in board["panels"]
    if panel["type"] != "row"
]
CHOSEN = {"job": "fraud-monitor", "model": "v1", "window": "7d", "view": "nowcast", "segment": "all"}
ONLY_WHILE_YOUNG = ("Withheld figures", "Detectors that cannot work yet")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboards")
    stream = scenario("sudden", days=DAYS, per_day=2000, fraud_rate=0.05, shadow_skill=1.3)
    stream = replace(stream, change=replace(stream.change, threshold=0.45))
    config = config_for(stream, http={"port": 0}, state_dir=folder, segments=["channel"])
    reject = {"feed": "scores", "reason": "bad_score", "place": "row 1", "time": stream.start + DAY}
    with opened(config, None) as engine, backfilling(folder / "history.om", WEEK) as backfill:
        for number, batch in enumerate(SimulatedSource(stream, config, step=WEEK).batches({})):
            engine.cycle(
                batch if number else replace(batch, rejects=pa.Table.from_pylist([reject] * 99, REJECTS))
            )
            backfill.record(engine)
        snapshot = engine.snapshot()
    board = board_of(snapshot, config)
    board.reading = lambda: Reading(lag={("scores", 0): 3}, heard_at={"scores": wall_clock()})
    with (
        serving(board) as url,
        prometheus(folder / "prometheus", url, backfill=folder / "history.om") as server,
    ):
        eventually(lambda: server.series("rate(fraud_monitor_scores_total[1m])"))
        server.snapshot, server.start = snapshot, stream.start // SECOND
        yield server


def filled(query, **chosen):
    values = CHOSEN | {"__interval": "1d", "__rate_interval": "1m", "__range": "30d"} | chosen
    return re.sub(r"\$(\w+)", lambda name: values[name[1]], query)


def over_time(stack, query, **chosen):
    end = int(time.time()) + 1
    return stack.series(
        filled(query, **chosen), start=stack.start + (end - stack.start) % 86400, end=end, step="1d"
    )


def columns_of(stack, panel, **chosen):
    """What the panel's first transformation makes of its query: by column, the value in each row."""
    [target], pivot = panel["targets"], panel["transformations"][0]["options"]
    columns = {}
    for it in stack.series(filled(target["expr"], **chosen)):
        columns.setdefault(it["metric"]["column"], {})[it["metric"][pivot["rowField"]]] = float(
            it["value"][1]
        )
    return columns


def titled(title):
    [panel] = [it.values[0] for it in PANELS if it.values[0]["title"] == title]
    return panel


@pytest.mark.parametrize("panel", PANELS)
def test_each_query_of_each_panel_returns_data(stack, panel):
    assert panel["description"] and panel["targets"]
    when = (
        {"time": (stack.start * SECOND // WEEK + 1) * WEEK // SECOND}
        if panel["title"] in ONLY_WHILE_YOUNG
        else {}
    )
    for target in panel["targets"]:
        query = target["expr"]
        found = stack.series(filled(query), **when) if target["instant"] else over_time(stack, query)
        assert found, query
        labels = {label for series in found for label in series["metric"]}
        assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= labels
    for step in panel.get("transformations", ()):
        if step["id"] == "organize" and "column" in labels:
            named = {name for name, place in step["options"]["indexByName"].items() if place}
            assert columns_of(stack, panel).keys() == named
        elif step["id"] == "organize":
            assert step["options"]["renameByName"].keys() == labels


@pytest.mark.parametrize("panel", [it for it in PANELS if it.values[0]["type"] == "trend"])
def test_each_point_of_a_curve_has_its_x(stack, panel):
    columns = columns_of(stack, panel)
    assert all(rows.keys() <= columns[panel["options"]["xField"]].keys() for rows in columns.values())


@pytest.mark.parametrize("uid", BOARDS)
def test_each_variable_offers_its_default_and_each_annotation_finds_a_time(stack, uid):
    variables = {it["name"]: it for it in BOARDS[uid]["templating"]["list"]}
    assert variables.keys() == {"datasource", *CHOSEN}
    models = stack.series(filled(variables.pop("model")["query"].removeprefix("query_result")[1:-1]))
    assert [it["metric"]["model"] for it in models] == ["v1", "challenger"]
    for name, variable in variables.items():
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert CHOSEN[name] in stack.api(f"label/{label}/values", **{"match[]": filled(selector)})
    for annotation in BOARDS[uid]["annotations"]["list"]:
        found = over_time(stack, annotation["expr"])
        assert found, annotation["name"]
        assert stack.start < float(found[0]["values"][0][1]) / 1000 <= stack.snapshot.as_of / SECOND


def test_the_confusion_matrix_and_the_roc_curve_show_the_snapshots_figures(stack):
    [window] = [
        it
        for it in stack.snapshot.windows
        if (it.window, it.view, it.model, it.segment) == ("7d", "mature", "v1", {})
    ]
    true = {key: estimate.value for key, estimate in window.figures.metrics.items()}
    assert columns_of(stack, titled("Confusion matrix"), view="mature") == {
        "Flagged": {"Fraud": true["true_positives"], "Legitimate": true["false_positives"]},
        "Passed": {"Fraud": true["false_negatives"], "Legitimate": true["true_negatives"]},
    }
    roc = columns_of(stack, titled("ROC curve"), view="mature")
    x = roc["False positive rate"]
    assert (x["deployed"], roc["Deployed"]["deployed"]) == (true["fpr"], true["tpr"])
    points = sorted((x[point], y) for point, y in roc["Recall"].items())
    assert points == [(0, 0), *((point.fpr, point.tpr) for point in window.curve)]


def test_the_backfill_and_the_scrape_make_one_line(stack):
    [line] = over_time(stack, 'max(last_over_time(fraud_monitor_scores_total{job="$job"}[$__interval]))')
    totals = [float(total) for _, total in line["values"]]
    assert len(totals) == DAYS // 7 + 1
    assert totals == sorted(totals) and totals[-1] == stack.snapshot.counts["scores"]

"""What a scrape holds, from the engine on simulated streams."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitor.alerts.alert import Alert
from monitor.events.batch import Gap
from monitor.events.schema import segment_column
from monitor.serve.collector import scrape
from monitor.service import opened
from monitor.simulator.scenarios import config_for, scenario
from monitor.simulator.source import SimulatedSource
from monitor.snapshot import Snapshot
from monitor.times import DAY, DUSK
from monitor.windows.feeds.coverage import FeedHealth
from tests.support.boards import board_of, config_of
from tests.support.prometheus import promtool

AWKWARD = 'a "b"\\n\n} 1 é{'


def samples_of(snapshot, config):
    text = scrape(board_of(snapshot, config)).decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    by_series = {
        (it.name.removeprefix("fraud_monitor_"), frozenset(it.labels.items())): it.value for it in samples
    }
    assert len(by_series) == len(samples)
    return by_series


def value(samples, name, /, **labels):
    return samples.get((name, frozenset(labels.items())))


def last_snapshot(stream, config):
    with opened(config, None) as engine:
        for _ in engine.consume(SimulatedSource(stream, config)):
            pass
        return engine.snapshot()


@pytest.fixture(scope="module")
def settled():
    """Long enough for every figure and every exported week."""
    stream = scenario("sudden", days=130, per_day=1500, fraud_rate=0.02, change_day=100)
    config = config_for(stream, segments=[])
    return last_snapshot(stream, config), config


def test_each_figure_is_exported_or_else_withheld_with_its_reason(settled):
    snapshot, config = settled
    samples = samples_of(snapshot, config)
    assert len(snapshot.windows) == 8
    for window in snapshot.windows:
        where = {"window": window.window, "view": window.view, "model": window.model}
        for key, estimate in window.figures.metrics.items():
            exported = [value(samples, key + end, **where, segment="all") for end in ("", "_low", "_high")]
            assert exported == list(estimate), key
        for key, reason in window.figures.withheld.items():
            assert value(samples, key, **where, segment="all") is None
            assert value(samples, "withheld", **where, figure=key, reason=reason.code) == 1
    assert {key: value(samples, f"{key}_total") for key in snapshot.counts if key != "unmatched_labels"} == {
        key: count for key, count in snapshot.counts.items() if key != "unmatched_labels"
    }


def test_the_default_config_even_with_costs_exports_under_a_thousand_series(settled):
    assert 700 < len(samples_of(*settled)) < 1000


def test_promtool_finds_nothing_to_lint(settled):
    assert promtool("check", "metrics", input=scrape(board_of(*settled))) == ""


def test_a_hundred_thousand_segment_values_stay_under_the_cap():
    stream = scenario("quiet", days=3, per_day=80_000, maturity=DAY)
    config = config_for(stream, segments=["country"])
    seen = set()
    with opened(config, None) as engine:
        for batch in SimulatedSource(stream, config).batches({}):
            values = [f"rare {row}" if row % 2 else f"common {row % 60}" for row in range(len(batch.scores))]
            seen.update(values)
            column = batch.scores.column_names.index(segment_column("country"))
            scores = batch.scores.set_column(column, segment_column("country"), pa.array(values))
            engine.cycle(replace(batch, scores=scores))
        samples = samples_of(engine.snapshot(), config)
    by_value = Counter(dict(labels).get("segment", "all") for _, labels in samples)
    del by_value["all"]
    assert len(seen) > 100_000
    assert by_value["country=__other__"]
    assert 1000 < by_value.total() <= 5880  # as docs/metrics.md states


def test_a_retired_models_series_disappear():
    stream = scenario("worse-model", days=20, per_day=2000, maturity=2 * DAY, change_day=10)
    config = config_for(stream, segments=["channel"], alerts={"baseline": "4d"})
    models = {}
    with opened(config, None) as engine:
        for _ in engine.consume(SimulatedSource(stream, config, step=4 * DAY)):
            samples = samples_of(engine.snapshot(), config)
            models[engine.clock.now] = {dict(labels).get("model") for _, labels in samples} - {None}
    assert models[min(models)] == {"v1"}
    assert {"v1", "v2"} in models.values()
    assert models[stream.end] == {"v2"}


def test_a_named_threshold_has_its_own_series():
    stream = scenario("quiet", days=2, per_day=2000)
    config = config_for(stream, segments=[], scores={"threshold": 0.5, "thresholds": {"review": 0.2}})
    samples = samples_of(last_snapshot(stream, config), config)
    where = {"window": "7d", "view": "observed", "model": "v1", "segment": "all"}
    assert value(samples, "named_flag_rate", **where, threshold="review") > value(
        samples, "flag_rate", **where
    )


def test_users_text_stays_text():
    alert = Alert("RecallDrop", "performance", "ticket", AWKWARD, {"country": AWKWARD}, "", 0, None, AWKWARD)
    snapshot, config = Snapshot(0, {}, alerts=[alert]), config_of()
    [labels] = [dict(labels) for name, labels in samples_of(snapshot, config) if name == "alert_info"]
    assert (labels["model"], labels["segment"], labels["summary"]) == (AWKWARD, f"country={AWKWARD}", AWKWARD)
    assert promtool("check", "metrics", input=scrape(board_of(snapshot, config))) == ""


def test_an_incident_that_recurs_is_one_series():
    first = Alert("DataGap", "data", "page", "", {}, "labels", DAY, 2 * DAY, "Then.")
    again = replace(first, started_at=3 * DAY, resolved_at=None)
    where = {"name": "DataGap", "kind": "data", "severity": "page", "segment": "all", "subject": "labels"}
    assert value(samples_of(Snapshot(3 * DAY, {}, alerts=[first]), config_of()), "alert", **where) is None
    samples = samples_of(Snapshot(3 * DAY, {}, alerts=[first, again]), config_of())
    assert value(samples, "alert", **where) == 1
    assert value(samples, "alert_fired_timestamp_seconds", **where) == 3 * 86400


def test_coverage_counts_overlapping_gaps_once_and_old_ones_not_at_all():
    spans = [(0, 5 * DAY), (60 * DAY, 65 * DAY), (70 * DAY, 75 * DAY), (72 * DAY, 74 * DAY), (97 * DAY, DUSK)]
    feed = FeedHealth("labels", 97 * DAY, None, None, tuple(Gap("labels", *span, "hole") for span in spans))
    samples = samples_of(Snapshot(100 * DAY, {}, feeds=[feed]), config_of())
    assert value(samples, "feed_coverage", feed="labels") == pytest.approx(1 - (2 + 5 + 3) / 37)
    assert [value(samples, name, feed="labels") for name in ("feed_gaps", "feed_stopped")] == [4, 1]

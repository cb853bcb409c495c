"""Each case lists what ran in which hours: model, threshold, rows an hour, and which transactions."""

from types import SimpleNamespace

import pyarrow as pa

from monitor.config.alerts import Alerts
from monitor.times import HOUR
from monitor.windows.models.lineage import Lineages

START = 400_000 * HOUR


def ran(hours, model="v1", threshold=0.5, rows=100, transactions=0):
    return [
        {
            "period": START + (hour + 1) * HOUR,
            "model": model,
            "threshold": threshold,
            "rows": rows,
            "first": START + hour * HOUR + 1,
            "least_id": 1000 * hour + transactions,
        }
        for hour in hours
    ]


def lineages(*runs, **settings):
    rows = sorted((row for run in runs for row in run), key=lambda row: (row["period"], row["model"]))
    ledger = SimpleNamespace(
        config=SimpleNamespace(alerts=Alerts(**settings)),
        deployments=lambda start, end: pa.Table.from_pylist(
            [it for it in rows if start < it["period"] <= end]
        ),
    )
    return Lineages(ledger)


def after(hours, *runs, **settings):
    return lineages(*runs, **settings).at(START + hours * HOUR)


def roles(lineage):
    return {name: model.role for name, model in lineage.models.items()}


def changes(lineage):
    return [((change.time - START) // HOUR, change.old, change.new) for change in lineage.changes]


def test_a_release_retires_the_model_before_it():
    lineage = after(12, ran(range(10)), ran(range(10, 12), "v2", 0.7))
    assert roles(lineage) == {"v1": "retired", "v2": "live"}
    assert (lineage.line("v2"), changes(lineage)) == (["v2", "v1"], [(10, "v1", "v2")])


def test_a_shadow_is_promoted_when_the_live_model_stops():
    history = lineages(ran(range(100)), ran(range(10, 110), "v2"))
    assert roles(history.at(START + 110 * HOUR)) == {"v1": "retired", "v2": "live"}
    assert changes(history.at(START + 110 * HOUR)) == [(100, "v1", "v2")]
    assert roles(history.at(START + 50 * HOUR)) == {"v1": "live", "v2": "shadow"}


def test_models_that_split_the_traffic_are_both_live_and_may_sleep():
    by_day = [hour for hour in range(200) if hour % 24 < 10]
    lineage = after(191, ran(range(200)), ran(by_day, "asia", transactions=1))
    assert (roles(lineage), changes(lineage)) == ({"v1": "live", "asia": "live"}, [])


def test_of_two_that_began_together_only_a_name_or_the_config_tells_the_shadow():
    assert roles(after(5, ran(range(5)), ran(range(5), "v2"))) == {"v1": "live", "v2": "live"}
    assert after(5, ran(range(5)), ran(range(5), "Challenger")).role("Challenger") == "shadow"
    assert after(5, ran(range(5)), ran(range(5), "v2"), shadow_models=["v1"]).role("v1") == "shadow"


def test_a_stop_of_all_scores_retires_nothing():
    runs = (ran([*range(30), 500], model, transactions=index) for index, model in enumerate("ab"))
    assert set(roles(after(501, *runs)).values()) == {"live"}


def test_a_rollback_revives_the_old_model_and_a_straggler_does_not():
    first, second = ran(range(10)), ran(range(10, 20), "v2")
    assert after(20, first, second, ran([15], rows=1)).role("v1") == "retired"
    lineage = after(30, first, second, ran(range(20, 30)))
    assert roles(lineage) == {"v1": "live", "v2": "retired"}
    assert (lineage.line("v1"), changes(lineage)) == (["v1"], [(10, "v1", "v2"), (20, "v2", "v1")])


def test_a_change_of_threshold_that_rolls_out_over_hours():
    lineage = after(20, ran(range(14)), ran(range(10, 20), threshold=0.4))
    assert (lineage.models["v1"].threshold, changes(lineage)) == (0.4, [(10, 0.5, 0.4)])


def test_thresholds_by_segment_are_no_change_until_one_moves():
    steady, rare = ran(range(60)), ran([5, 40], threshold=0.9, rows=1)
    lineage = after(60, steady, rare, ran(range(60), threshold=0.3))
    assert (lineage.models["v1"].threshold, changes(lineage)) == (None, [])
    moved = after(60, steady, rare, ran(range(30), threshold=0.3), ran(range(30, 60), threshold=0.2))
    assert changes(moved) == [(30, 0.3, 0.2)]


def test_a_stricter_threshold_each_night_is_a_timetable():
    day, night = ([hour for hour in range(240) if (hour % 24 < 16) == light] for light in (True, False))
    lineage = after(240, ran(day), ran(night, threshold=0.3))
    assert lineage.models["v1"].threshold is None
    assert len(lineage.changes) <= 2


def test_a_stray_early_event_is_not_when_traffic_began():
    assert after(5, ran([-300_000], rows=1), ran(range(5))).first == START + 1

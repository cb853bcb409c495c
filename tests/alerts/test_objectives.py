import pytest
from pydantic import ValidationError

from monitor.times import DAY, HOUR, MINUTE
from tests.support.events import START, Monitor, configured, score

LIMIT = {"figure": "flag_rate", "max": 0.3, "window": "6h", "view": "observed"}


def limited(*objectives):
    return configured(windows=["6h"], segments=["shop"], alerts={"objectives": list(objectives)})


def traffic(flagged_by_hour, shop="a"):
    """Sixty scores an hour, of which the first so many are flagged."""
    return [
        score(f"{shop}{hour}-{n}", hour * HOUR + n * MINUTE + 1, 0.9 if n < flagged else 0.1, shop=shop)
        for hour, flagged in enumerate(flagged_by_hour)
        for n in range(60)
    ]


def incidents(monitor):
    alerts = [alert for alert in monitor.engine.alerts.all() if alert.name == "ObjectiveBreached"]
    return [[time and (time - START) / HOUR for time in (it.started_at, it.resolved_at)] for it in alerts]


@pytest.mark.parametrize("size", [10_000, 170])
def test_a_figure_that_hovers_at_its_limit_is_one_incident_whatever_the_batching(tmp_path, size):
    # The six-hour flag rate passes 30% at hour 10, dips under and over it, and is clearly back at hour 21.
    events = traffic([6] * 8 + [60, 40, 0, 0, 0, 0, 60, 60, 0, 0, 0, 0, 0, 0, 0, 0])
    monitor = Monitor(tmp_path, limited(LIMIT))
    for first in range(0, len(events), size):
        monitor.send(*events[first : first + size])
        monitor.restart()
    assert incidents(monitor) == [[10, 21]]
    assert "is 34% (" in monitor.engine.alerts.all()[0].summary


def test_a_window_that_is_still_filling_pages_only_beyond_chance(tmp_path):
    near, far = (Monitor(tmp_path / name, limited(LIMIT)) for name in ("near", "far"))
    near.send(*traffic([20, 6, 6]))
    far.send(*traffic([50, 50, 50]))
    assert (incidents(near), incidents(far)) == ([], [[1, None]])


def test_an_empty_window_resolves_nothing_and_removing_the_limit_does(tmp_path):
    monitor = Monitor(tmp_path, limited(LIMIT | {"segment": {"shop": "b"}}))
    monitor.send(*traffic([0] * 3), *traffic([60] * 3, "b"), now=DAY)
    assert incidents(monitor) == [[1, None]]
    snapshot = monitor.engine.snapshot()
    assert [alert.segment for alert in snapshot.alerts if alert.kind == "performance"] == [{"shop": "b"}]
    assert any("flag_rate at most 0.3" in waiting.reason for waiting in snapshot.waiting)
    monitor.restart(limited())
    monitor.send(now=DAY + HOUR)
    assert incidents(monitor)[0][1] is not None


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"figure": "recall"}, "not a figure"),
        ({"max": 30}, "write 70% as 0.7"),
        ({"window": "1d"}, "not in `windows`"),
        ({"segment": {"country": "IT"}}, "not in `windows` or `segments`"),
    ],
)
def test_a_limit_that_could_never_be_judged_is_refused(change, said):
    with pytest.raises(ValidationError, match=said):
        limited(LIMIT | change)

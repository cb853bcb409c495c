"""Models and segment values past their caps, and a changed config on existing state."""

import random
from itertools import count

import pytest

from monitor.times import DAY, HOUR, MINUTE
from monitor.windows.windows import Windows
from tests.support.events import START, Monitor, configured, label, score


def volumes(monitor, segment):
    entries = [w for w in monitor.windows() if w["view"] == "observed" and segment in w["segment"]]
    return {entry["segment"][segment]: entry["transactions"] for entry in entries if entry["transactions"]}


@pytest.mark.parametrize("seed", range(3))
def test_the_largest_values_are_named_whatever_the_order(tmp_path, seed):
    monitor = Monitor(tmp_path, configured(segments=["shop"], limits={"segment_values": 2}))
    shops = [f"small{n}" for n in range(100)] + ["it's"] * 20 + ["big"] * 30 + ["third"] * 19
    if seed:
        random.Random(seed).shuffle(shops)
    events = [score(n, MINUTE, shop=shop) for n, shop in enumerate(shops)]
    for first in range(0, len(events), 40):
        monitor.send(*events[first : first + 40], now=HOUR)
        monitor.windows()
    assert volumes(monitor, "shop") == {"big": 30, "it's": 20, "__other__": 119}


@pytest.mark.parametrize("seed", range(5))
def test_values_and_models_that_come_and_go_are_counted_as_a_fresh_start_would(tmp_path, seed):
    monitor = Monitor(tmp_path, configured(segments=["shop"], limits={"segment_values": 3, "models": 2}))
    rng, ids = random.Random(seed), count()
    for now in range(0, 4 * DAY, 6 * HOUR):
        shops, models = rng.sample("abcdefghi", rng.randint(1, 3)), rng.sample("uvw", rng.randint(1, 2))
        events = [
            score(next(ids), now - rng.randrange(DAY // 4), shop=rng.choice(shops), model=rng.choice(models))
            for _ in range(rng.randint(1, 30))
        ]
        monitor.send(*events, label(rng.randrange(next(ids)), now), now=now)
        stepped = monitor.engine.windows.segments(START + now)
        assert stepped == Windows(monitor.engine.ledger).segments(START + now)


def test_models_past_the_cap_share_one_name(tmp_path):
    monitor = Monitor(tmp_path, configured(limits={"models": 1}))
    monitor.send(*(score(n, 0, model=model) for n, model in enumerate("aaabbcd")), now=HOUR)
    assert monitor.figures(model="a")["transactions"] == 3
    assert monitor.figures(model="__other__")["transactions"] == 4


def test_a_new_config_applies_to_stored_rows_but_they_keep_their_threshold(tmp_path):
    monitor = Monitor(tmp_path, configured())
    monitor.send(score("old", 0, 0.4, amount=100, country="IT"), label("old", MINUTE), now=HOUR)
    costs = {"false_negative": {"amount_rate": 1}}
    monitor.restart(configured(scores={"threshold": 0.3}, windows=["3h"], segments=["country"], costs=costs))
    monitor.send(score("new", HOUR, 0.4, amount=50, country="IT"), label("new", 2 * HOUR), now=2 * HOUR)
    figures = monitor.figures(window="3h")
    assert (figures["true_positives"], figures["false_negatives"], figures["cost"]) == (1, 1, 100)
    assert volumes(monitor, "country") == {"IT": 1, "__missing__": 1}
    monitor.restart(configured())
    monitor.send(score("newest", 2 * HOUR))
    assert monitor.figures()["transactions"] == 3


def test_a_longer_window_is_withheld_while_it_reaches_back_to_rows_that_expired(tmp_path):
    monitor = Monitor(tmp_path, configured(retention="3d"))
    for day in range(8):
        monitor.send(score(day, day * DAY + HOUR), now=(day + 1) * DAY)
    monitor.restart(configured(windows=["1d", "7d"]))
    assert "flag_rate" in monitor.figures(window="1d")
    assert monitor.figures(window="7d").keys() == {"transactions"}
    monitor.send(now=11 * DAY)
    assert monitor.figures(window="7d")["true_negatives"] == 4

import pyarrow as pa
import pytest

from monitor.simulator.events import all_events, times_of
from monitor.simulator.scenarios import config_for, scenario
from monitor.simulator.source import SimulatedSource
from monitor.times import DAWN, DAY, HOUR, WEEK

STREAM = scenario("shadow", days=20, per_day=300, fraud_rate=0.1, two_feeds=True, label_days=2)
CONFIG = config_for(STREAM)


@pytest.mark.parametrize("step", [None, 7 * HOUR, DAY, WEEK])
def test_each_event_comes_once_in_the_batch_of_its_time(step):
    source = SimulatedSource(STREAM, CONFIG, step)
    batches, events = list(source.batches({})), all_events(STREAM)
    ends = [batch.now for batch in batches]
    for after, batch in zip([DAWN, *ends], batches, strict=False):
        times = batch.scores["time"].to_pylist() + batch.labels["time"].to_pylist()
        assert all(after < time <= batch.now for time in times)
    scores = pa.concat_tables(batch.scores for batch in batches)
    assert scores["time"].to_pylist() == times_of(events.scores).tolist()
    labels = pa.concat_tables(batch.labels for batch in batches)
    assert sorted(labels["feed"].to_pylist()) == sorted(events.labels["feed"].to_pylist())
    assert (ends[-1], source.progress) == (STREAM.end, 1)
    if step:
        assert ends[:-1] == list(range((STREAM.start // step + 1) * step, STREAM.end, step))


@pytest.mark.parametrize("until", [STREAM.at(3.3), STREAM.at(4) - 1, STREAM.end])
def test_it_carries_on_from_its_position(until):
    before = list(SimulatedSource(STREAM, CONFIG, until=until).batches({}))
    after = list(SimulatedSource(STREAM, CONFIG).batches(before[-1].positions))
    assert before[-1].now == until
    assert sum(len(batch.scores) for batch in before + after) == len(all_events(STREAM).scores)

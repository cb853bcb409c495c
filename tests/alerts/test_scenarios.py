"""Each named scenario through the real engine, with every detector on."""

import shutil

import pytest

from monitor.simulator.scenarios import SCENARIOS, scenario
from tests.support.data_alerts import alerts_of

SEGMENTS = ["country", "channel"]
MISSED = {"RecallDrop", "AucDrop", "MissedFraudRise", "CostRise"}
FLOOD = {"FlagRateShift", "FalsePositiveRise"}

# The days it runs for after the change; the alerts that it must raise by then; and those that are true of it
# as well, but too slight or too slow to be sure of.
CHANGES = {
    "quiet": (42, set(), set()),
    "sudden": (42, MISSED, set()),
    "gradual": (42, {"RecallDrop", "AucDrop"}, MISSED),
    "one-segment": (28, MISSED, set()),
    "broken-feature": (14, FLOOD | {"ScoreDrift"}, {"CostRise"}),
    "false-alarms": (14, {"FalsePositiveRise"}, set()),
    "tripled-flags": (14, FLOOD, {"CostRise"}),
    "inverted": (10, FLOOD | MISSED | {"ScoreDrift", "ModelInverted"}, set()),
    "worse-model": (21, {"RecallDrop"}, MISSED),
    "more-fraud": (42, {"CostRise", "MissedFraudRise"}, set()),
    "threshold-change": (14, set(), set()),
    "traffic-up": (7, set(), set()),
    "traffic-down": (28, set(), set()),
    "faster-chargebacks": (28, set(), set()),
    "labels-stop": (14, {"LabelsStopped"}, set()),
    "scores-stop": (14, {"ScoresStopped"}, {"LabelsUnmatched"}),
}
FROM_THE_START = {
    "labels-start-late": set(),
    "blocking": {"OutcomesUnknown"},
    "blocking-propensity": set(),
    "blocking-undeclared": {"OutcomesUnknown"},
    "shadow": set(),
    "threshold-high": {"ThresholdStale"},
    "threshold-low": {"ThresholdStale"},
}


@pytest.fixture(scope="module")
def before_the_change(tmp_path_factory):
    """Every scenario's first ten weeks are the same."""
    folder, stream = tmp_path_factory.mktemp("quiet"), scenario("quiet")
    assert alerts_of(folder, stream, until=stream.changed_at - 1, segments=SEGMENTS) == []
    return folder


def test_every_scenario_is_covered():
    assert {*CHANGES, *FROM_THE_START} == set(SCENARIOS)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_raises_its_alerts_once_and_no_others(name, before_the_change, tmp_path):
    days, must, may = CHANGES[name]
    stream = scenario(name, days=70 + days)
    alerts = alerts_of(shutil.copytree(before_the_change, tmp_path / "state"), stream, segments=SEGMENTS)

    names = [alert.name for alert in alerts]
    assert must <= set(names) <= must | may
    assert len(names) == len(set(names))
    for alert in alerts:
        assert alert.started_at > stream.changed_at
        assert alert.resolved_at is None
        assert alert.segment == ({"country": "IT"} if name == "one-segment" else {})
        assert alert.summary.endswith(f"Runbook: docs/runbook.md#{alert.name.lower()}")
        if name == "worse-model":
            assert alert.model == "v2"
            assert "model v2 replaced v1 on 2023-03-13" in alert.summary


@pytest.mark.parametrize("name", FROM_THE_START)
def test_a_steady_stream_raises_only_what_is_true_of_it(name, tmp_path):
    alerts = alerts_of(tmp_path, scenario(name, per_day=5000, days=70), segments=SEGMENTS)
    assert sorted(alert.name for alert in alerts) == sorted(FROM_THE_START[name])

"""The named streams, and the config that matches a stream."""

from dataclasses import replace
from typing import Any, NamedTuple

from monitor.config.figures import Costs, OutcomeCost
from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.simulator.stream import Change, Stream
from monitor.times import DAY, SECOND

COSTS = Costs(
    false_positive=OutcomeCost(fixed=5, amount_rate=0.02),
    false_negative=OutcomeCost(fixed=15, amount_rate=1),
    true_positive=OutcomeCost(fixed=2),
)


class Scenario(NamedTuple):
    story: str
    stream: Stream


def _changing(story: str, **change: Any) -> Scenario:
    return Scenario(story, Stream(change=Change(**change)))


SCENARIOS = {
    "quiet": Scenario("Nothing changes, and the threshold is at its optimum", Stream()),
    "sudden": _changing("A new fraud pattern takes recall from 73% to 59%", new_pattern=0.2),
    "gradual": _changing("The same pattern grows over four weeks", new_pattern=0.2, ramp_days=28),
    "one-segment": _changing("A new pattern halves recall in Italy only", new_pattern=0.5, country="IT"),
    "broken-feature": _changing("Every score shifts upwards; the ranking holds", score_shift=0.7),
    "false-alarms": _changing("Twice as many honest customers are flagged", false_alarms=0.005),
    "tripled-flags": _changing("False alarms triple the flag rate", flag_factor=3),
    "inverted": _changing("Each score becomes one minus itself", inverted=True),
    "worse-model": _changing("v2 replaces v1 and catches less fraud", released_skill=0.7),
    "more-fraud": _changing("Half as much fraud again, at the same recall", fraud_factor=1.5),
    "threshold-change": _changing("The threshold is moved on purpose, from 0.5 to 0.4", threshold=0.4),
    "traffic-up": _changing("Ten times the traffic", traffic_factor=10),
    "traffic-down": _changing("A tenth of the traffic", traffic_factor=0.1),
    "faster-chargebacks": _changing("Chargebacks take 5 days in place of 10", delay_factor=0.5),
    "labels-stop": _changing("The label feed stops", labels_stop=True),
    "scores-stop": _changing("The score feed stops, and labels go on", scores_stop=True),
    "labels-start-late": Scenario("The label feed begins 20 days late", Stream(labels_from_day=20)),
    "blocking": Scenario("Flagged payments are declined, so never labelled", Stream(blocking="declared")),
    "blocking-propensity": Scenario(
        "The same, with 5% of them let through at random", Stream(blocking="declared", propensity=0.05)
    ),
    "blocking-undeclared": Scenario(
        "Flagged payments are declined, and the events do not say so", Stream(blocking="undeclared")
    ),
    "shadow": Scenario("A better challenger scores every transaction too", Stream(shadow_skill=1.3)),
    "threshold-high": Scenario("The threshold, 0.9, is too high", Stream(threshold=0.9)),
    "threshold-low": Scenario("The threshold, 0.2, is too low", Stream(threshold=0.2)),
}


def scenario(name: str, **parameters: Any) -> Stream:
    """The named stream, with any of its parameters replaced.

    >>> scenario("sudden", seed=3, days=90).change.new_pattern
    0.2
    """
    if name not in SCENARIOS:
        raise UserError(f"There is no scenario {name!r}. Choose one of: {', '.join(SCENARIOS)}.")
    return replace(SCENARIOS[name].stream, **parameters)


def settings_for(stream: Stream) -> dict[str, Any]:
    """As they would stand in a YAML file."""
    days, rest = divmod(stream.maturity, DAY)
    return {
        "scores": {"topic": "scores", "threshold": stream.threshold},
        "labels": {
            "maturity": f"{stream.maturity // SECOND}s" if rest else f"{days}d",
            "feeds": [{"topic": feed} for feed in stream.feeds],
        },
        "windows": ["1d", "7d"],
        "segments": ["country", "channel"],
        "costs": COSTS.model_dump(exclude_defaults=True),
    }


def config_for(stream: Stream, **sections: Any) -> Config:
    """The matching config, with any top-level setting replaced: `config_for(stream, segments=[])`."""
    return Config.model_validate(settings_for(stream) | sections)

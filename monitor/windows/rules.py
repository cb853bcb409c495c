"""From the config to the rules that figures are measured by."""

from monitor.config.figures import Costs as ConfiguredCosts
from monitor.config.settings import Config
from monitor.metrics.rules import Costs, Price, Rules


def rules_of(config: Config) -> Rules:
    bounds = config.scores.range
    return Rules(
        costs=costs_of(config.costs),
        max_fpr=config.figures.max_fpr,
        silence_is_legit=config.labels.silence_is_legit,
        probabilities=bounds is not None and bounds[0] >= 0 and bounds[1] <= 1,
    )


def costs_of(configured: ConfiguredCosts | None) -> Costs | None:
    if configured is None:
        return None
    return Costs(**{outcome: Price(**price) for outcome, price in configured.model_dump().items()})

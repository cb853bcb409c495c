"""The business facts that figures depend on."""

from pydantic import Field, PositiveFloat, field_validator

from monitor.config.base import Section
from monitor.metrics import rules


class OutcomeCost(Section):
    fixed: float = 0
    amount_rate: float = 0


class Costs(Section):
    true_positive: OutcomeCost = OutcomeCost()
    false_positive: OutcomeCost = OutcomeCost()
    false_negative: OutcomeCost = OutcomeCost()
    true_negative: OutcomeCost = OutcomeCost()

    @property
    def prices(self) -> rules.Costs:
        return rules.Costs(**{outcome: rules.Price(**price) for outcome, price in self.model_dump().items()})


class Figures(Section):
    max_fpr: float = Field(0.01, gt=0, le=1)
    currency_rates: dict[str, PositiveFloat] = Field(default_factory=dict)  # the worth of one unit

    @field_validator("currency_rates")
    @classmethod
    def _upper_case(cls, rates: dict[str, float]) -> dict[str, float]:
        return {currency.strip().upper(): rate for currency, rate in rates.items()}

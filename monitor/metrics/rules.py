"""The business facts that figures depend on, free of the config that they come from."""

from dataclasses import dataclass
from typing import NamedTuple


class Price(NamedTuple):
    """One transaction costs fixed + amount_rate * amount."""

    fixed: float = 0.0
    amount_rate: float = 0.0


class Costs(NamedTuple):
    """In the order of a Curve's outcomes."""

    true_positive: Price = Price()
    false_positive: Price = Price()
    false_negative: Price = Price()
    true_negative: Price = Price()


@dataclass(frozen=True)
class Rules:
    costs: Costs | None = None
    max_fpr: float = 0.01
    silence_is_legit: bool = True  # otherwise a transaction with no label is left out
    probabilities: bool = True  # scores lie in [0, 1]

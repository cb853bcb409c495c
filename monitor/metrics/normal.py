"""The standard normal distribution."""

import math
from statistics import NormalDist


def normal_cdf(z: float) -> float:
    """Keeps its precision far into the lower tail, so use `normal_cdf(-z)` for an upper one."""
    return 0.5 * math.erfc(-z / math.sqrt(2))


def normal_quantile(probability: float) -> float:
    return NormalDist().inv_cdf(probability)


Z95 = normal_quantile(0.975)

"""Score bins, as SQL. They depend on `scores.range` alone.

Real scores crowd towards both ends of their range, so the bins are equal steps of asinh(logit / 4).
"""

from math import isfinite

_STEPS = {"fine": 1408, "coarse": 44}  # bins a unit; a fine bin is 0.0007 wide at a score of 0.5
_TINY = 1e-100


def number(value: float) -> str:
    """A float as SQL, to the last bit."""
    return f"'{float(value)!r}'::DOUBLE"


def bin_sql(limits: tuple[float, float] | None, fineness: str) -> tuple[str, str]:
    """The bin of a `score`, and the least score of a `bin`."""
    steps = _STEPS[fineness]
    if limits is None or not all(map(isfinite, limits)):
        return f"floor(asinh(score) * {steps // 2})", f"sinh(bin / {steps // 2})"
    low, high = map(number, limits)
    odds = f"greatest(score - {low}, {_TINY}) / greatest({high} - score, {_TINY})"
    # Measured from the nearer end, where floats are finest.
    inset = f"({high} - {low}) / (1 + exp(4 * abs(sinh(bin / {steps}))))"
    edge = f"if(bin >= 0, {high} - {inset}, {low} + if({inset} < {10 * _TINY}, 0, {inset}))"
    return f"floor(asinh(ln({odds}) / 4) * {steps})", edge

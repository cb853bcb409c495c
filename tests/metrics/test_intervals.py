"""Intervals hold the truth about as often as they say. benchmarks/intervals.py measures it closely."""

import pytest
from pytest import approx

from benchmarks.intervals import KEYS, REGIMES, coverage
from monitor.metrics.curve import Curve
from monitor.metrics.intervals import Count, share
from monitor.metrics.measure import measure
from monitor.metrics.ranking import delong
from monitor.metrics.rules import Rules
from tests.support.tallies import sample


@pytest.mark.parametrize(
    ("hits", "rows", "interval"),
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_unweighted_rates_have_wilsons_interval(hits, rows, interval):
    """The examples of Newcombe (1998), Statistics in Medicine 17:857."""
    assert share(Count.of(hits), Count.of(rows - hits))[1:] == approx(interval, abs=5e-5)


def test_weights_add_no_evidence():
    assert share(Count(8 * 20, 8 * 400, 20), Count(2 * 20, 2 * 400, 20)) == approx(
        share(Count.of(8), Count.of(2))
    )


def test_a_near_normal_auc_has_delongs_own_interval():
    tally = sample(rate=0.3, shift=1).tally()
    area, variance = delong(Curve(tally))
    reach = 1.959964 * variance**0.5
    assert measure(tally, Rules()).metrics["auc"] == approx((area, area - reach, area + reach))


@pytest.mark.parametrize(
    ("regime", "least"), [("100 frauds, a tenth hidden", 0.9), ("propensity 0.05", 0.87)]
)
def test_coverage(regime, least):
    """The limits are the target less three standard errors of 600 samples."""
    shares = coverage(REGIMES[regime], samples=600, seed=1)
    assert {key: shares[key] for key in KEYS if not least <= shares[key] <= 0.99} == {}

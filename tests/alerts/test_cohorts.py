"""What the detectors read, against the rows themselves."""

from contextlib import closing

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from monitor.alerts.decay.cohorts import MISRANKED, WEIGHT, Cohorts
from monitor.alerts.decay.pace import Pace
from monitor.ledger.cells import Span
from monitor.ledger.ledger import Ledger
from monitor.ledger.queries.cohorts import ALL_TRAFFIC, Reign, Selection
from monitor.metrics.curve import FLAGGED, FN, FRAUD
from monitor.simulator.rows import all_rows
from monitor.simulator.scenarios import config_for
from monitor.simulator.stream import Stream
from monitor.times import DAY
from tests.support.data_alerts import alerts_of, only

STREAM = Stream(
    days=42, per_day=2000, fraud_rate=0.3, missed_delay=3 * DAY, maturity=14 * DAY, weekday_chargebacks=True
)
SPAN = Span(STREAM.start, STREAM.end)
SELECTION = Selection((Reign("v1", SPAN.start, SPAN.end),), (ALL_TRAFFIC, ("country", "IT")))
ROWS = all_rows(STREAM)
DAY_OF_ROW = (ROWS.time - 1 - STREAM.start) // DAY


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("cohorts"), {"segments": ["country"], "alerts": only()}
    alerts_of(folder, STREAM, **settings)
    with closing(Ledger(folder, config_for(STREAM, **settings))) as ledger:
        yield ledger


def test_counts_and_ranks_are_those_known_at_the_tick(ledger):
    cohorts = Cohorts(ledger, SPAN, SELECTION)
    for tick in (STREAM.at(30), STREAM.at(12)):
        sums = cohorts.at(tick, STREAM.start, tick).sums
        fraud = ROWS.known_fraud(np.minimum(tick, ROWS.time + STREAM.maturity))
        missed = fraud & ~ROWS.flagged & (ROWS.country == "IT")
        assert (
            sums[WEIGHT, FN, 1].tolist() == np.bincount(DAY_OF_ROW[missed], minlength=sums.shape[-1]).tolist()
        )

        frauds, misranked = sums[[WEIGHT, MISRANKED], FRAUD, 0, 5].sum(axis=1)
        day = DAY_OF_ROW == 5
        share = frauds / day.sum()
        auc = 1 - (misranked / frauds - share / 2) / (1 - share)
        assert auc == pytest.approx(roc_auc_score(fraud[day], ROWS.score[day]), abs=1e-4)


@pytest.mark.parametrize("threshold", [0.0421, 0.3, 0.9])
def test_flags_at_another_threshold(ledger, threshold):
    days = Cohorts(ledger, SPAN, SELECTION._replace(threshold=threshold)).at(SPAN.end, SPAN.start, SPAN.end)
    everywhere, in_italy = days.sums[WEIGHT, FLAGGED].sum(axis=(0, 2))
    flagged = ROWS.score >= threshold
    assert everywhere == pytest.approx(flagged.sum(), rel=0.002)
    assert in_italy == pytest.approx((flagged & (ROWS.country == "IT")).sum(), rel=0.006)


@pytest.mark.parametrize("day", [35, 36, 37])
def test_the_share_reported_knows_that_no_chargeback_comes_at_a_weekend(ledger, day):
    tick = STREAM.at(day)
    days = Cohorts(ledger, SPAN, SELECTION).at(tick, SPAN.start, tick)
    reported = Pace.learned(days, FN, days.starts < STREAM.at(28)).reported(days)[0]
    young = (day - 5 <= DAY_OF_ROW) & (day > DAY_OF_ROW) & ~ROWS.flagged
    in_the_end = np.bincount(DAY_OF_ROW[young & ROWS.known_fraud(ROWS.time + STREAM.maturity)])
    assert in_the_end @ reported == pytest.approx((young & ROWS.known_fraud(tick)).sum(), rel=0.2)

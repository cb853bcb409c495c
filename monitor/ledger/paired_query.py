"""The transactions that two models both scored, side by side, with what is known of each."""

from monitor.events.schema import Label
from monitor.ledger.cells import Span
from monitor.ledger.duplicates import REACH
from monitor.ledger.matching import EARLY
from monitor.ledger.tally_query import text


def paired_sql(span: Span, first: str, second: str, fraud_step: int, other_step: int) -> str:
    """Takes one fraud in `fraud_step` and one other transaction in `other_step`, by the hash of its id."""
    same_id = "rows.id_high = told.id_high AND rows.id_low = told.id_low"
    return f"""
        WITH told AS MATERIALIZED (
            SELECT id_high, id_low, time, label FROM labels
            WHERE time >= {span.start - EARLY} AND time <= {span.known_by}),
        rows AS (
            SELECT *, if(lag(time) OVER recurrences IS NULL, time - {EARLY}, time) AS since,
                   lead(time) OVER recurrences AS until
            FROM scores SEMI JOIN told USING (id_high, id_low)
            WHERE model = {text(first)} AND time > {span.start - EARLY} AND time <= {span.known_by}
            WINDOW recurrences AS (PARTITION BY id_high, id_low ORDER BY time)),
        verdicts AS (
            SELECT seq, bool_or(told.label = {Label.DECLINED}) AS declined,
                   arg_max(told.label, (told.time, told.label))
                       FILTER (told.label <> {Label.DECLINED}) AS verdict
            FROM rows JOIN told ON {same_id}
            WHERE told.time >= since AND (until IS NULL OR told.time < until) GROUP BY seq),
        sample AS MATERIALIZED (
            SELECT id_high, id_low, time, score, propensity, coalesce(verdict, label) AS outcome,
                   blocked OR coalesce(declined, false) AS stopped,
                   if(outcome = {Label.FRAUD}, {fraud_step}, {other_step}) AS step
            FROM scores LEFT JOIN verdicts USING (seq)
            WHERE model = {text(first)} AND time > {span.start} AND time <= {span.end} AND id_low % step = 0)
        SELECT sample.score AS first, other.score AS second, outcome AS label, stopped AS blocked, step,
               step * CASE WHEN sample.propensity IS NULL THEN 1 WHEN stopped THEN 0
                           ELSE 1 / sample.propensity END::DOUBLE AS weight
        FROM scores AS other JOIN sample USING (id_high, id_low)
        WHERE other.model = {text(second)} AND abs(other.time - sample.time) <= {REACH}
            AND other.time > {span.start - REACH} AND other.time <= {span.end + REACH}
        ORDER BY ALL"""

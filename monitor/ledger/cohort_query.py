"""Each day's outcomes by the age at which they became known: what the detectors compare."""

from collections.abc import Sequence
from typing import NamedTuple

from monitor.config.settings import Config
from monitor.events.schema import Label
from monitor.ledger.bins import number
from monitor.ledger.cells import Grouping, Span
from monitor.ledger.history_query import history_rows
from monitor.ledger.tally_query import text
from monitor.metrics.curve import FN, FP, TN, TP
from monitor.times import DAY

# Beside the four outcomes: flagged and declined with no label, and whatever else has no outcome.
DECLINED, LEFT_OUT = 4, 5
SUMS = ("weight", "weight2", "priced", "amount", "amount2", "misranked", "misranked2")

Scope = tuple[str, str]  # a segment and its value
ALL_TRAFFIC: Scope = ("", "")


class Reign(NamedTuple):
    """A model's days, from midnight to midnight."""

    model: str
    start: int
    end: int


class Selection(NamedTuple):
    reigns: tuple[Reign, ...]
    scopes: tuple[Scope, ...] = (ALL_TRAFFIC,)  # the first is always all traffic
    threshold: float | None = None  # flags by this, in place of the thresholds that were in force


def cohorts_sql(config: Config, span: Span, selection: Selection, summarised: int | None) -> str:
    """`scope` and `day` count from 0, and `age` in midnights since the day's end. Late labels are left out.

    Beside them are `outcome`, `currency`, `rated` and the SUMS. A fraud is `misranked` by the share of its
    day's and scope's transactions that outscored it.
    """
    silence = "NOT blocked" if config.labels.silence_is_legit else "false"
    flags = "FROM cells" if selection.threshold is None else _flagged_anew(selection.threshold)
    return f"""
        WITH cells AS ({_cells(config, span, selection, summarised)}),
        levels AS (
            SELECT scope, day, score, bool_or(label = {Label.FRAUD}) AS has_fraud,
                   sum(if(age = 0 AND NOT (blocked AND label = {Label.NONE}), weight, 0)) AS own
            FROM cells GROUP BY ALL),
        ranks AS (
            SELECT scope, day, score, {Label.FRAUD} AS label,
                   (sum(own) OVER by_score - own / 2) / greatest(sum(own) OVER of_day, 1e-9) AS above
            FROM levels WINDOW of_day AS (PARTITION BY scope, day), by_score AS (of_day ORDER BY score DESC)
            QUALIFY has_fraud)
        SELECT scope, day, age, currency, rated,
               CASE WHEN label = {Label.FRAUD} THEN if(flagged, {TP}, {FN})
                    WHEN label = {Label.LEGIT} OR {silence} THEN if(flagged, {FP}, {TN})
                    ELSE if(flagged AND blocked, {DECLINED}, {LEFT_OUT}) END AS outcome,
               sum(part * weight) AS weight, sum(part * weight2) AS weight2, sum(part * priced) AS priced,
               sum(part * amount) AS amount,
               coalesce(sum(part * amount2_w2 * weight / nullif(weight2, 0)), 0) AS amount2,
               coalesce(sum(part * weight * above), 0) AS misranked,
               coalesce(sum(part * weight * above * above), 0) AS misranked2
        FROM ({flags}) LEFT JOIN ranks USING (scope, day, score, label)
        GROUP BY scope, day, age, currency, rated, outcome ORDER BY day + age, day, scope, outcome"""


def scores_sql(config: Config, span: Span, selection: Selection, summarised: int | None) -> str:
    """The `rows` at each `score`, by `scope` and `day`."""
    cells = _cells(config, span, selection, summarised)
    return f"SELECT scope, day, score, rows FROM ({cells}) WHERE age = 0"


def _cells(config: Config, span: Span, selection: Selection, summarised: int | None) -> str:
    reigns = " OR ".join(
        f"(model = {text(model)} AND period > {start} AND period <= {end})"
        for model, start, end in selection.reigns
    )
    return " UNION ALL ".join(
        f"""SELECT {_scope(selection.scopes, segment)} AS scope, (period - {span.start}) // {DAY} - 1 AS day,
                   greatest(known - period, 0) // {DAY} AS age, 1.0::DOUBLE AS part, score, flagged, blocked,
                   label, currency, rated, rows, weight, weight2, priced, amount, amount2_w2, score_sum
            FROM {history_rows(config, span, Grouping(segment=segment or None, at_maturity=True), summarised)}
            WHERE ({reigns}) AND scope IS NOT NULL"""
        for segment in dict(selection.scopes)
    )


def _scope(scopes: Sequence[Scope], segment: str) -> str:
    cases = (f"WHEN {text(value)} THEN {index}" for index, (of, value) in enumerate(scopes) if of == segment)
    return f"CASE value {' '.join(cases)} END" if segment else "0"


def _flagged_anew(threshold: float) -> str:
    """A segment's cells are coarse, so the one that holds the threshold is split as all traffic is there."""
    at = number(threshold)
    return f"""
        WITH fine AS (
            SELECT score, sum(rows) AS rows, sum(score_sum) / sum(rows) AS mean,
                   score >= {at}
                   OR (score = max(score) FILTER (score <= {at}) OVER () AND mean > {at} - 5e-7) AS over
            FROM cells WHERE scope = 0 GROUP BY score),
        coarse AS (
            SELECT max(score) FILTER (score <= {at}) AS low, min(score) FILTER (score > {at}) AS high
            FROM cells WHERE scope > 0),
        cut AS (
            SELECT min(score) FILTER (over) AS edge, any_value(low) AS low,
                   sum(rows * over::INTEGER) FILTER (inside) / sum(rows) FILTER (inside) AS split
            FROM (SELECT *, score >= low AND coalesce(score < high, true) AS inside FROM fine, coarse)),
        shares AS (
            SELECT *, coalesce(CASE WHEN scope = 0 THEN (score >= edge)::DOUBLE WHEN score = low THEN split
                                    ELSE (score > {at})::DOUBLE END, 0) AS share
            FROM cells, cut)
        SELECT shares.* REPLACE (side AS flagged, if(side, share, 1 - share) AS part)
        FROM shares, (VALUES (true), (false)) AS sides(side) WHERE if(side, share, 1 - share) > 0"""

"""Daily summaries, which outlive the rows: the queries that write and read them.

A reading is the stored summary plus a summary of the rows since, so it is always whole.
"""

from monitor.config.settings import Config
from monitor.ledger.cells import MEASURES, OTHER, Grouping, Span
from monitor.ledger.tally_query import Piece, capped, grouped_sql, rounded_up, tally_sql, text
from monitor.times import DAWN, DAY, DUSK, HOUR

_NAMES_A_DAY = 300  # models, or values of one segment; more than there are countries
_THRESHOLDS_AN_HOUR = 8


def summary_sql(config: Config, segment: str | None, after_cycle: int, span: Span | None = None) -> str:
    """Rows for `history`, from what was stored after the cycle."""
    grouping = Grouping("coarse" if segment else "fine", segment=segment, period=DAY, known=DAY)
    late = f"known_at - time > {int(config.labels.maturity)} AS late"
    cells = tally_sql(config, [Piece(1, span or Span(DAWN, DUSK), f"cycle > {after_cycle}")], grouping, late)
    value = "value" if segment else "''"
    return f"""
        WITH cells AS MATERIALIZED (SELECT *, {value} AS name FROM ({cells})),
        named AS (
            SELECT period, model, name, true AS kept FROM cells GROUP BY period, model, name
            QUALIFY row_number() OVER (PARTITION BY period ORDER BY sum(abs(rows)) DESC, model, name)
                <= {_NAMES_A_DAY * config.limits.models}),
        models AS (
            SELECT period, model, true AS listed FROM cells GROUP BY period, model
            QUALIFY row_number() OVER (PARTITION BY period ORDER BY sum(abs(rows)) DESC, model)
                <= {_NAMES_A_DAY})
        SELECT {text(segment or "")} AS segment, if(kept OR name = '', name, '{OTHER}') AS value,
               if(listed, model, '{OTHER}') AS model, period, known, late,
               score, flagged, blocked, label, currency, rated, {_sums()}
        FROM cells LEFT JOIN named USING (period, model, name) LEFT JOIN models USING (period, model)
        GROUP BY ALL"""


def history_rows(config: Config, span: Span, grouping: Grouping, summarised: int | None) -> str:
    """`summarised` is the last cycle in the stored summary, or None if nothing is newer."""
    rows = f"SELECT * FROM history WHERE segment = {text(grouping.segment or '')}"
    if summarised is not None:
        recent = summary_sql(config, grouping.segment, summarised, Span(span.start - DAY, span.end))
        rows += f" UNION ALL BY NAME ({recent})"
    return f"""(
        SELECT * FROM ({rows})
        WHERE period > {span.start} AND period <= {span.end} AND known <= {span.known_by}
            AND NOT (late AND {grouping.at_maturity}))"""


def history_sql(config: Config, span: Span, grouping: Grouping, summarised: int | None) -> str:
    rows = history_rows(config, span, grouping, summarised)
    keys = [
        f"{capped('model', grouping.models)} AS model, flagged, blocked, label, currency, rated",
        *([f"{capped('value', grouping.values)} AS value"] if grouping.segment else []),
        *([f"{rounded_up('period', grouping.period)} AS period"] if grouping.period else []),
        *([f"{rounded_up('known', grouping.known)} AS known"] if grouping.known else []),
        *([f"{rounded_up('known - period', grouping.age)} AS age"] if grouping.age else []),
    ]
    if isinstance(grouping.cells, str):
        return f"SELECT score, {', '.join(keys)}, {_sums()} FROM {rows} GROUP BY ALL"
    return grouped_sql(config, rows, grouping, keys, [_sums()])


def deployments_sql(after_cycle: int) -> str:
    """Rows for `deployments`, from what was stored after the cycle."""
    return f"""
        SELECT {rounded_up("time", HOUR)} AS period, model, threshold, count(*) AS rows, min(time) AS first,
               min(id_high) AS least_id
        FROM scores WHERE cycle > {after_cycle} GROUP BY period, model, threshold
        QUALIFY row_number() OVER (PARTITION BY period, model ORDER BY rows DESC, threshold)
            <= {_THRESHOLDS_AN_HOUR}"""


def _sums() -> str:
    return ", ".join(f"sum(round({name} * {scale})) / {scale} AS {name}" for name, scale in MEASURES.items())

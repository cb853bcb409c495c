"""The one query that sums transactions into cells."""

from collections.abc import Iterator, Sequence
from math import inf
from sys import float_info
from typing import NamedTuple

from monitor.config.settings import Config
from monitor.events.schema import Label
from monitor.ledger.bins import bin_sql, number
from monitor.ledger.cells import MEASURES, MISSING, OTHER, Grouping, Span
from monitor.ledger.store import stored_column

_SHARES = {
    "rows": "1",
    "weight": "w",
    "weight2": "w * w",
    "priced": "if(a IS NULL, 0, w)",
    "amount": "w * a",
    "amount_w2": "w * w * a",
    "amount2_w2": "w * w * a * a",
    "score_sum": "score",
    "hash": "h",
    "hash2": "h * h",
}


class Mark(NamedTuple):
    """What an earlier tally held: its span, in the ledger as it stood after that cycle."""

    span: Span
    cycle: int


class Piece(NamedTuple):
    """Rows to add or subtract."""

    sign: int
    span: Span
    condition: str = "true"
    moves_only: bool = False
    tag: int = 0  # a column that `more_keys` may group by


def text(value: str) -> str:
    """A user's text as SQL. Hex needs no quoting, whatever the text holds."""
    return f"decode(from_hex('{value.encode().hex()}'))"


def rounded_up(column: str, step: int) -> str:
    return f"({column} + {step - 1}) // {step} * {step}"


def capped(column: str, named: Sequence[str] | None) -> str:
    if named is None:
        return column
    return f"if({column} IN ({', '.join(map(text, (*named, OTHER)))}), {column}, '{OTHER}')"


def value_sql(segment: str) -> str:
    return f"coalesce({stored_column(segment)}, '{MISSING}')"


def difference(span: Span, since: Mark) -> Iterator[Piece]:
    """What turns the tally at `since` into that of `span`. Each piece is one range, which DuckDB prunes."""
    old, before = since.span, f"cycle <= {since.cycle}"
    yield Piece(1, span, f"cycle > {since.cycle}")
    for sign, inside, outside in ((1, span, old), (-1, old, span)):
        yield Piece(sign, Span(inside.start, min(inside.end, outside.start), inside.known_by), before)
        yield Piece(sign, Span(max(inside.start, outside.end), inside.end, inside.known_by), before)
        if inside.known_by > outside.known_by:
            both = Span(max(span.start, old.start), min(span.end, old.end), inside.known_by)
            yield Piece(sign, both, f"{before} AND known_at > {outside.known_by}", moves_only=True)


def tally_sql(config: Config, pieces: Sequence[Piece], grouping: Grouping, more_keys: str = "") -> str:
    rates = config.figures.currency_rates
    rate = "".join(f" WHEN {text(code)} THEN {number(worth)}" for code, worth in rates.items())
    rate = f"CASE currency{rate} END" if rates else "NULL::DOUBLE"
    rows = f"""(
        SELECT *, amount * coalesce({rate}, 1) AS a, (hash(score) & 4095)::DOUBLE AS h,
               CASE WHEN propensity IS NULL THEN 1 WHEN blocked THEN 0 ELSE 1 / propensity END AS w
        FROM ({_rows(config, pieces, grouping)}))"""
    keys = [
        f"{capped('model', grouping.models)} AS model",
        "score >= threshold AS flagged, blocked, label",
        f"if(amount IS NULL OR {rate} IS NOT NULL, NULL, currency) AS currency",
        *([f"{capped('value', grouping.values)} AS value"] if grouping.segment else []),
        *([f"{rounded_up('time', grouping.period)} AS period"] if grouping.period else []),
        *([f"{rounded_up('known_at', grouping.known)} AS known"] if grouping.known else []),
        *([f"{rounded_up('known_at - time', grouping.age)} AS age"] if grouping.age else []),
        *(["feed"] if grouping.moves_only else []),
        *([more_keys] if more_keys else []),
    ]
    sums = [
        f"coalesce(sum(sign * floor({_SHARES[name]} * {number(scale)} + 0.5)), 0) / {scale} AS {name}"
        for name, scale in MEASURES.items()
    ]
    frauds = f"SELECT score FROM {rows} WHERE label = {Label.FRAUD} GROUP BY score HAVING sum(sign) > 0"
    cells = grouped_sql(config, rows, grouping, keys, sums, frauds)
    return f"SELECT *, {bool(rates)} AS rated FROM ({cells})"


def grouped_sql(
    config: Config, rows: str, grouping: Grouping, keys: list[str], sums: list[str], frauds: str = ""
) -> str:
    """Sums `rows` by `keys` and by the grouping's cells of their `score`."""
    configured = (config.scores.threshold, *config.scores.thresholds.values())
    thresholds = sorted({threshold for threshold in configured if threshold is not None})
    if grouping.cells is None:
        cell, least = "0 AS bin, 0 AS cut", "0::DOUBLE"
    elif grouping.cells == "exact":
        rows += f" ASOF LEFT JOIN (({frauds}) UNION {_cuts(thresholds)}) AS cuts(cut) ON score >= cut"
        cell = "coalesce(score > cut, true) AS bin, cut"
        bottom = number(max(config.scores.range[0] if config.scores.range else -inf, -float_info.max))
        least = f"coalesce(if(bin, nextafter(cut, 'inf'::DOUBLE), cut), {bottom})"
    elif isinstance(grouping.cells, tuple):
        cell, least = f"0 AS bin, {_floor_among(sorted({-inf, *grouping.cells}))} AS cut", "cut"
    else:
        bin_of_score, edge = bin_sql(config.scores.range, grouping.cells)
        steps = "".join(f" WHEN score >= {number(cut)} THEN {number(cut)}" for cut in reversed(thresholds))
        cell = f"{bin_of_score} AS bin, {f'CASE{steps} END' if steps else 'NULL::DOUBLE'} AS cut"
        least = f"greatest({edge}, cut)"
    return f"""
        SELECT {least} AS score, * EXCLUDE (bin, cut)
        FROM (SELECT {cell}, {", ".join(keys + sums)} FROM {rows} GROUP BY ALL)"""


def _floor_among(cuts: Sequence[float]) -> str:
    """The highest cut at or below `score`. A binary search is several times faster than an ASOF join."""
    half = len(cuts) // 2
    if not half:
        return number(cuts[0])
    upper, lower = _floor_among(cuts[half:]), _floor_among(cuts[:half])
    return f"CASE WHEN score >= {number(cuts[half])} THEN {upper} ELSE {lower} END"


def _cuts(scores: Sequence[float]) -> str:
    return f"SELECT unnest('{[float(score) for score in scores]}'::DOUBLE[])"


def _rows(config: Config, pieces: Sequence[Piece], grouping: Grouping) -> str:
    columns = "time, model, score, threshold, amount, currency, blocked, propensity, label"
    if grouping.segment:
        columns += f", {value_sql(grouping.segment)} AS value"
    in_time = f"known_at - time <= {int(config.labels.maturity)}" if grouping.at_maturity else "true"
    selects = []
    for sign, span, condition, moves_only, tag in [
        piece for piece in pieces if piece.span.start < piece.span.end
    ] or pieces[:1]:
        within = f"time > {span.start} AND time <= {span.end} AND {condition}"
        selects.append(
            f"SELECT {sign} * sign AS sign, {tag} AS tag, known_at, feed, {columns} FROM moves "
            f"WHERE {within} AND known_at <= {span.known_by} AND {in_time}"
        )
        if not (moves_only or grouping.moves_only):
            selects.append(f"SELECT {sign}, {tag}, time, NULL, {columns} FROM scores WHERE {within}")
    return " UNION ALL ".join(selects)

"""Which rows a query reads, and reading them slab by slab."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from monitor.cores import in_parallel
from monitor.ledger.cells import Span
from monitor.ledger.columns import Columns, joined
from monitor.ledger.notes import Version
from monitor.ledger.storage.table import Filter, Slab, Table
from monitor.ledger.storage.tables import Tables
from monitor.times import DAWN, DUSK

_FEW_ROWS = 30_000
_MOST_TOGETHER = 16  # slabs, in case they give far more rows than expected
_EVERYTHING = Version(DUSK, DUSK, DUSK, DUSK)

_Result = TypeVar("_Result")


class Scan(NamedTuple):
    table: Table
    wanted: Filter
    sign: int = 1


class Piece(NamedTuple):
    """Transactions to add or subtract, with what labels have done to them."""

    sign: int
    span: Span
    after: Version = Version()  # only what was stored after the one, and by the other
    through: Version = _EVERYTHING
    known_after: int = DAWN
    moves_only: bool = False

    def scans(self, tables: Tables, *, moves_only: bool = False) -> Iterator[Scan]:
        span, after, through = self.span, self.after, self.through
        times = Filter(span.start, span.end)
        moves = times._replace(known_after=self.known_after, known_by=span.known_by)
        yield Scan(tables["moves"], moves._replace(first=after.moves, stop=through.moves), self.sign)
        if not (moves_only or self.moves_only):
            yield Scan(tables["scores"], times._replace(first=after.scores, stop=through.scores), self.sign)


def scanned(
    scans: Iterable[Scan], names: Collection[str], work: Callable[[Columns], _Result]
) -> Iterator[_Result]:
    """What the work makes of the wanted rows, about a slab at a time.

    Beside the named columns, they have their `sign`, and the `age` at which they came to count.
    """

    def read(scan: Scan, slab: Slab) -> Columns:
        table, wanted, sign = scan
        if table.name == "scores":
            return table.read(slab, wanted, names).having(sign=float(sign), age=0)
        rows = table.read(
            slab, wanted, {*names, "time", "known", *(["sign"] if table.name == "moves" else [])}
        )
        rows = rows.having(sign=rows.arrays.get("sign", 1.0) * sign, age=rows["known"] - rows["time"])
        return rows.only({*names, "sign", "age"})

    def result(share: list[tuple[Scan, Slab]]) -> _Result | None:
        rows = joined([read(scan, slab) for scan, slab in share])
        return work(rows) if rows.rows else None

    tasks = [partial(result, share) for share in _shares(scans)]
    return (made for made in in_parallel(tasks) if made is not None)


def _shares(scans: Iterable[Scan]) -> Iterator[list[tuple[Scan, Slab]]]:
    """Slabs that give few rows go together, since the work on them is mostly a fixed cost."""
    share, rows = [], 0.0
    for scan in scans:
        for slab in scan.table.holding(scan.wanted):
            if (expected := slab.rows_during(scan.wanted.start, scan.wanted.end)) >= _FEW_ROWS:
                yield [(scan, slab)]
                continue
            share.append((scan, slab))
            if (rows := rows + expected) >= _FEW_ROWS or len(share) == _MOST_TOGETHER:
                yield share
                share, rows = [], 0.0
    if share:
        yield share

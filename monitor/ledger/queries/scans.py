"""Which rows a query reads, and reading them slab by slab."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from monitor.cores import in_parallel
from monitor.ledger.cells import Span
from monitor.ledger.columns import Columns
from monitor.ledger.notes import Version
from monitor.ledger.storage.table import Filter, Slab, Table
from monitor.ledger.storage.tables import Tables
from monitor.times import DAWN, DUSK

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
    """What the work makes of each slab's wanted rows, in order.

    Beside the named columns, they have their `sign`, and the `age` at which they came to count.
    """

    def result(scan: Scan, slab: Slab) -> _Result | None:
        table, wanted, sign = scan
        if table.name == "scores":
            rows = table.read(slab, wanted, names).having(sign=float(sign), age=0)
        else:
            rows = table.read(
                slab, wanted, {*names, "time", "known", *(["sign"] if table.name == "moves" else [])}
            )
            rows = rows.having(sign=rows.arrays.get("sign", 1.0) * sign, age=rows["known"] - rows["time"])
        return work(rows) if rows.rows else None

    tasks = [partial(result, scan, slab) for scan in scans for slab in scan.table.holding(scan.wanted)]
    return (made for made in in_parallel(tasks) if made is not None)

"""Reading many slabs, on several cores."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from monitor.ledger.cells import Span
from monitor.ledger.columns import Columns
from monitor.ledger.notes import Version
from monitor.ledger.storage.table import Filter, Table
from monitor.ledger.storage.tables import Tables
from monitor.times import DAWN, DUSK

_WORKERS = min(os.cpu_count() or 1, 4)  # each holds a slab's worth of memory
_POOL = ThreadPoolExecutor(_WORKERS, "scan")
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
    """What the work makes of each slab's wanted rows, in order."""
    tasks = [(scan, slab) for scan in scans for slab in scan.table.holding(scan.wanted)]
    waiting: deque[Future[_Result | None]] = deque()

    def result(number: int) -> _Result | None:
        (table, wanted, sign), slab = tasks[number]
        own = {"sign", "known"} & set(names) if table.name == "scores" else set()
        rows = table.read(slab, wanted, set(names) - own)
        if "known" in own:
            rows = rows.having(known=rows["time"])
        if "sign" in names:
            rows = rows.having(sign=float(sign) if own else rows["sign"] * sign)
        return work(rows) if rows.rows else None

    for number in range(len(tasks) + _WORKERS):
        if number < len(tasks):
            waiting.append(_POOL.submit(result, number))
        if number >= _WORKERS and (made := waiting.popleft().result()) is not None:
            yield made

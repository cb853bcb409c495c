"""CSV as people save it. Every cell is read as text, and a bad line costs that line alone."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from monitor.arrays import Flags, Integers
from monitor.cores import in_parallel
from monitor.errors import UserError
from monitor.events.arrow import contents, filled, matches, present, utf8, whole
from monitor.events.fields import loosely
from monitor.events.reasons import Faults
from monitor.sources.files.layout import Chunk, Wanted

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50  # the header is looked for this far down
_CELL_LINES = 100  # a quoted cell may span this many lines


def read_delimited(path: Path, first: pa.Array, rest: Iterator[pa.Array], wanted: Wanted) -> Iterator[Chunk]:
    at, separator, names = _header(path, first, wanted)
    routes = wanted.routes(path, [pa.field(name, pa.string()) for name in names])
    table = _Table(separator, len(names), {name: names.index(route[0]) for name, route in routes.items()})
    chunk = partial(table.chunk, header=first[at].as_py().strip(), longest=wanted.longest)
    return in_parallel(partial(chunk, *block) for block in _whole_rows(first[at + 1 :], at + 2, rest))


def _whole_rows(lines: pa.Array, line: int, rest: Iterator[pa.Array]) -> Iterator[tuple[pa.Array, int]]:
    """Blocks of lines, each with the number of its first."""
    for following in rest:
        # A quoted cell may run on into the next block, so an unclosed quote near the end goes with that.
        tail = lines[-_CELL_LINES:]
        odd = np.flatnonzero(_odd_quotes(tail))
        kept = len(lines) - len(tail) + int(odd[-1]) if _odd_quotes_in_all(lines) and len(odd) else len(lines)
        if kept:
            yield lines[:kept], line
        lines, line = pa.concat_arrays([lines[kept:], following]), line + kept
    if len(lines):
        yield lines, line


def _header(path: Path, lines: pa.Array, wanted: Wanted) -> tuple[int, str, list[str]]:
    """The line and the separator that show most of the columns that we need."""
    needed = {loosely(wanted.paths[name]) for name in wanted.required}
    needed |= set(wanted.otherwise.values())
    best: tuple[tuple[int, bool], int, str, list[str]] = ((-1, False), 0, ",", [])
    for at, raw in enumerate(lines[:_TITLE_LINES].to_pylist()):
        text = raw[:100_000].decode(errors="replace").strip("\r\n").replace("\r", " ")
        splits = [next(csv.reader([text], delimiter=each, skipinitialspace=True), []) for each in _SEPARATORS]
        for separator, cells in sorted(zip(_SEPARATORS, splits, strict=True), key=lambda each: -len(each[1])):
            merit = (len(needed & set(map(loosely, cells))), sum(map(bool, cells)) > 1)
            if merit > best[0]:
                best = (merit, at, separator, [cell.strip() for cell in cells])
    (found, _), at, separator, names = best
    if not found and any(re.fullmatch(r"[\d.,-]+", name) for name in names):  # data, which is not to be shown
        raise UserError(f"{path} has no header row. Add a first line that names the columns.")
    return at, separator, names


def _odd_quotes(lines: pa.Array) -> Flags:
    return np.array(filled(pc.count_substring(lines, '"'), 0) % 2, np.bool_)


def _odd_quotes_in_all(lines: pa.Array) -> bool:
    return bool(np.count_nonzero(contents(lines)[0] == ord('"')) % 2)


class _Table:
    def __init__(self, separator: str, width: int, columns: dict[str, int]) -> None:
        self._separator, self._width, self._columns = separator, width, columns
        self._escaped = escaped = rf"\x{ord(separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*" *|[^"{escaped}\r\n][^{escaped}\r\n]*|)'
        repeats = "".join(
            f"(?:{escaped}{cell}){{{min(1000, width - 1 - done)}}}" for done in range(0, width - 1, 1000)
        )
        self._record = rf"^{cell}{repeats}\r?\n?$"

    def chunk(self, lines: pa.Array, first_line: int, header: bytes, longest: int) -> Chunk:
        numbers = np.arange(first_line, first_line + len(lines))
        faults = Faults(len(lines))
        faults.add("too_large", filled(pc.binary_length(lines), 0) > longest)
        cells = self._parsed(lines) if faults.sound.all() else None
        if cells is None:
            lines, numbers = self._mended(lines, numbers)
            faults = Faults(len(lines))
            faults.add("too_large", filled(pc.binary_length(lines), 0) > longest)
            faults.add("malformed_row", ~matches(lines, self._record))
            sound = faults.sound
            cells = self._cells(lines.filter(sound)).take(pa.array(np.cumsum(sound) - 1, mask=~sound))
        fields = {}
        for name, index in self._columns.items():
            raw = whole(cells[str(index)])
            fields[name] = utf8(raw)
            faults.add("invalid_utf8", present(raw) & ~present(fields[name]))
        # Empty rows, and the header again where files were joined, are not events.
        skipped = filled(pc.starts_with(lines, header), False)
        if (contents(lines)[0][contents(lines)[1][:-1]] < ord("0")).any() or self._separator in ";|":
            skipped = skipped | matches(lines, rf'^[\s"\x1a{self._escaped}]*$')
        fields = {name: column for name, column in fields.items() if column.null_count < len(column)}
        return Chunk(fields, faults, numbers).where(~skipped)

    def _parsed(self, lines: pa.Array) -> pa.Table | None:
        """None unless each line is one whole row."""
        try:
            cells = self._cells(lines)
        except pa.ArrowInvalid:
            return None
        data = contents(lines[:100])[0].tobytes()
        spaced = f'{self._separator} "'.encode() in data
        return cells if len(cells) == len(lines) and not spaced and not _odd_quotes(lines[-1:])[0] else None

    def _cells(self, lines: pa.Array) -> pa.Table:
        kinds = {str(index): pa.binary() for index in self._columns.values()}
        if not len(lines):
            return pa.schema(kinds).empty_table()
        data, _ = contents(lines)
        names = [str(index) for index in range(self._width)]
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(
                delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=kinds, include_columns=list(kinds), null_values=[""], strings_can_be_null=True
            ),
        )

    def _mended(self, lines: pa.Array, numbers: Integers) -> tuple[pa.Array, Integers]:
        """Joins the lines of a quoted cell, and evens out spaces and separators that hold nothing."""
        lines = pc.replace_substring_regex(lines, f'({self._escaped}) +"', r'\1"')
        broken = ~matches(lines, self._record)
        odd = np.flatnonzero(_odd_quotes(lines))
        starts = np.ones(len(lines) + 1, bool)
        for opening, closing in zip(odd[:-1].tolist(), odd[1:].tolist(), strict=True):
            if starts[opening] and broken[opening] and closing - opening < _CELL_LINES:
                joined = contents(lines[opening : closing + 1])[0].tobytes()
                starts[opening + 1 : closing + 1] = not matches(pa.array([joined]), self._record)[0]
        data, edges = contents(lines)
        buffers = [None, pa.py_buffer(edges[starts].astype(np.int32)), pa.py_buffer(data)]
        lines = pa.Array.from_buffers(pa.binary(), int(starts.sum()) - 1, buffers)
        for ending in (rf"(?:{self._escaped})+\r?\n$", rf"{self._escaped}\r?\n$"):
            trimmed = pc.replace_substring_regex(lines, ending, "\n")
            lines = pc.if_else(matches(trimmed, self._record), trimmed, lines)
        return lines, numbers[starts[:-1]]

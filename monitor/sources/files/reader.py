"""Any file, by what it holds rather than by its name, as chunks of our fields."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.cores import in_parallel
from monitor.errors import UserError
from monitor.events.arrow import contents, matches
from monitor.events.fields import JsonFields, from_columns
from monitor.events.reasons import REASONS, Faults
from monitor.sources.files.delimited import read_delimited
from monitor.sources.files.layout import Chunk, Wanted
from monitor.sources.files.lines import line_blocks

_CHUNK_ROWS = 1 << 18
_MANY_VALUES = ("transaction_id", "timestamp", "score", "amount", "threshold", "propensity", "compare")


def chunks(path: Path, wanted: Wanted) -> Iterator[Chunk]:
    try:
        with path.open("rb") as file:
            parquet = file.read(4) == b"PAR1"
        yield from _parquet(path, wanted) if parquet else _text(path, wanted)
    except (OSError, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.errno:
            raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        raise UserError(f"{path} is damaged or cut short. Export or copy it again.") from None


def nothing_readable(path: Path, rejects: dict[str, int]) -> UserError:
    reason = max(rejects, key=lambda each: rejects[each])
    return UserError(f"No row of {path} can be read: {REASONS[reason]} ({reason}).")


def _parquet(path: Path, wanted: Wanted) -> Iterator[Chunk]:
    from pyarrow.parquet import ParquetFile, read_schema

    routes = wanted.routes(path, read_schema(path))
    paths = {name: ".".join(route) for name, route in routes.items()}
    few = [column for name, column in paths.items() if name not in _MANY_VALUES]
    row = 1
    with ParquetFile(path, read_dictionary=few, buffer_size=1 << 20, pre_buffer=False) as file:
        for batch in file.iter_batches(_CHUNK_ROWS, columns=sorted(set(paths.values()))):
            fields = from_columns(pa.table(batch), paths)
            yield Chunk(fields, Faults(len(batch)), np.arange(row, row + len(batch)), "row")
            row += len(batch)


def _text(path: Path, wanted: Wanted) -> Iterator[Chunk]:
    blocks = line_blocks(path, wanted.longest)
    first = next(blocks, pa.array([], pa.binary()))
    start = contents(first)[0][:4096].tobytes().lstrip()
    if not start:
        raise UserError(f"{path} is empty. Check the export that made it.")
    if b"\0" in start[:100]:
        raise UserError(f"{path} is not UTF-8 text or Parquet. Save it as CSV UTF-8, JSON Lines or Parquet.")
    objects = matches(first[:20], r'^\s*\{\s*".*\}\s*$')
    if re.match(rb"\[\s*\{", start) or (re.match(rb'\{\s*"', start) and not objects.any()):
        raise UserError(f"{path} is not JSON Lines. Write one whole object on each line, as `jq -c` does.")
    if objects.any():
        yield from _json_lines(path, first, blocks, wanted)
    else:
        yield from read_delimited(path, first, blocks, wanted)


def _json_lines(path: Path, first: pa.Array, rest: Iterator[pa.Array], wanted: Wanted) -> Iterator[Chunk]:
    keys: dict[str, Any] = {}
    for raw in first[:: max(1, len(first) // 1000)].to_pylist():
        try:
            _gather(json.loads(raw), keys)
        except (ValueError, RecursionError):
            continue  # rejected below
    # Objects may leave out a field, so one that the first lines lack may still come.
    needed = [name for name in wanted.required if name in ("transaction_id", "timestamp", "score", "label")]
    routes = replace(wanted, required=needed).routes(path, _columns(keys))
    paths = {**wanted.paths, **{name: ".".join(route) for name, route in routes.items()}}
    extract = JsonFields(paths, wanted.longest)

    def chunk(lines: pa.Array, first_line: int) -> Chunk:
        written = matches(lines, r"\S")
        faults = Faults(int(written.sum()))
        fields = extract(lines if written.all() else lines.filter(written), faults)
        return Chunk(fields, faults, np.flatnonzero(written) + first_line)

    def tasks() -> Iterator[Callable[[], Chunk]]:
        line = 1
        for lines in chain([first], rest):
            yield partial(chunk, lines, line)
            line += len(lines)

    return in_parallel(tasks())


def _gather(event: object, keys: dict[str, Any], depth: int = 16) -> None:
    if isinstance(event, dict) and depth:
        for key, value in event.items():
            _gather(value, keys.setdefault(key.encode(errors="replace").decode(), {}), depth - 1)


def _columns(keys: dict[str, Any]) -> list[pa.Field]:
    return [
        pa.field(key, pa.struct(_columns(inner)) if inner else pa.string()) for key, inner in keys.items()
    ]

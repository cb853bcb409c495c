"""Files in any row order, as batches in event-time order."""

import glob
import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.arrays import Integers
from monitor.clock import borne_out
from monitor.config.events import LABEL_FIELDS, Feed
from monitor.config.settings import Config
from monitor.cores import in_parallel
from monitor.errors import UserError
from monitor.events.arrow import filled
from monitor.events.batch import Batch
from monitor.events.decoder import NO_THRESHOLD, Decoded, Habits
from monitor.events.schema import LABELS, REJECTS, scores_schema
from monitor.sources.ahead import one_ahead
from monitor.sources.files.decoding import FileDecoder
from monitor.sources.files.layout import Chunk, Wanted
from monitor.sources.files.reader import chunks
from monitor.sources.files.spill import SAMPLED, Run, merged, pieces, spilled
from monitor.sources.source import Reading
from monitor.times import DAWN, DUSK, wall_clock

_BATCH_ROWS = 480_000
_LABELS_TO_TELL = 20  # among fewer, none stands out as a stray
_SORTING = 0.3  # the share of the progress bar that reading and sorting take
_IGNORED = pa.schema([("time", pa.int64())])

_log = logging.getLogger(__name__)
_Runs = dict[str, list[Run]]


class FileSource:
    """Decodes every file into sorted runs in a temporary directory, and then merges those."""

    def __init__(
        self, scores: str, labels: str | None, config: Config, until: int | None, step: int | None = None
    ) -> None:
        self._config, self._until, self._step = config, until, step
        feed = config.labels.file_feed()
        column = (
            None if labels else config.scores.fields.get("is_fraud", feed.fields.get("is_fraud", "is_fraud"))
        )
        self._files = [FileDecoder(path, config, None, column) for path in _matching(scores)]
        for path in _matching(labels) if labels else []:
            if _blank(path):
                _log.warning("%s holds no labels. If it should, check the export that made it.", path)
            else:
                self._files.append(FileDecoder(path, config, _as_written(path, feed, config)))
        self._schemas = {
            "scores": scores_schema(config.segments),
            "labels": LABELS,
            "rejects": REJECTS,
            "ignored": _IGNORED,
        }
        self._label_column, self._labelled = column, False
        self.progress = 0.0

    def reading(self) -> Reading:
        return Reading()

    def batches(self, positions: Mapping[str, Any]) -> Iterator[Batch]:
        with TemporaryDirectory(prefix="fraud-monitor-") as folder:
            runs = self._sorted(Path(folder))
            if self._label_column and not self._labelled:
                _log.warning(
                    "No labels: there is no LABELS file, and no value in a column `%s` of the scores. "
                    "If yours has another name, set scores.fields.is_fraud.",
                    self._label_column,
                )
            start, end = self._span(runs)
            total, done = sum(run.rows for kind in runs.values() for run in kind), 0
            for tables, after, through in one_ahead(self._ranges(runs, start, end)):
                for part, now in self._stepped(tables, max(after, start - 1), through, end):
                    done += sum(map(len, part.values()))
                    self.progress = _SORTING + (1 - _SORTING) * done / max(total, 1)
                    yield Batch(
                        part["scores"], part["labels"], part["rejects"], len(part["ignored"]), now=now
                    )
            self.progress = 1.0

    def _sorted(self, folder: Path) -> _Runs:
        runs: _Runs = {kind: [] for kind in self._schemas}

        def tasks() -> Iterator[Callable[[], _Runs]]:
            for number, file in enumerate(self._files):
                for index, (chunk, habits) in enumerate(file.chunks()):
                    yield partial(self._spill, file, chunk, habits, folder / f"{number}-{index}")
                    # A compressed file does not say how many rows are still to come.
                    self.progress = _SORTING * (number + index / (index + 10)) / len(self._files)

        for spilled_runs in in_parallel(tasks()):
            for kind, found in spilled_runs.items():
                runs[kind] += found
        for file in self._files:
            file.check_readable()
        return runs

    def _spill(self, file: FileDecoder, chunk: Chunk, habits: Habits, stem: Path) -> _Runs:
        decoded = file.decode(chunk, habits)
        if not len(decoded.rows) and "missing_threshold" in decoded.faults.counts():
            raise UserError(NO_THRESHOLD)
        parts = [decoded, decoded.column_labels] if decoded.column_labels else [decoded]
        if decoded.column_labels:
            self._labelled = True
        tables = {
            "labels" if decoded.events.schema == LABELS else "scores": decoded.events,
            "rejects": pa.concat_tables(self._rejects(file, chunk, part) for part in parts),
            "ignored": pa.table([parts[-1].times[parts[-1].ignored_rows]], schema=_IGNORED),
        }
        try:
            return {kind: spilled(table, stem.with_suffix(f".{kind}")) for kind, table in tables.items()}
        except OSError:
            raise UserError(
                f"Cannot sort the files in {stem.parent.parent}. Free space there, or set TMPDIR."
            ) from None

    def _rejects(self, file: FileDecoder, chunk: Chunk, decoded: Decoded) -> pa.Table:
        """In a file of any order, a reject belongs at its own time if it has one."""
        rejects = file.rejects(chunk, decoded)
        own = decoded.times[decoded.rejected_rows]
        believed = (own != DAWN) & ((own <= wall_clock()) | (self._until is not None))
        times = np.where(believed, own, filled(rejects["time"], DAWN))
        return rejects.set_column(
            REJECTS.get_field_index("time"), "time", pa.array(times, mask=times == DAWN)
        )

    def _span(self, runs: _Runs) -> tuple[int, int]:
        """Where the clock starts and ends. A stray timestamp sets neither."""
        if not runs["scores"]:
            raise UserError(f"{self._files[0].path} holds no scores. Check the export that made it.")
        oldest = np.concatenate([run.oldest for run in runs["scores"]])
        start = -(borne_out(-oldest) or 0)
        if self._until is not None:
            return min(start, self._until), self._until
        last_score = borne_out(np.concatenate([run.newest for run in runs["scores"]])) or 0
        times = np.concatenate([[last_score], *(run.newest for run in runs["labels"])])
        newest, maturity = int(times.max()), self._config.labels.maturity
        # The last labels are rightly few and far apart, so only a gap longer than `maturity` marks a stray.
        believed = max(borne_out(times) or 0, last_score)
        if len(times) > _LABELS_TO_TELL and newest - believed > maturity:
            newest = int(times[times <= believed + maturity].max())
        return min(start, last_score), min(newest, last_score + maturity)

    def _ranges(self, runs: _Runs, start: int, end: int) -> Iterator[tuple[dict[str, pa.Table], int, int]]:
        """The rows of each range of time in turn, a batch's worth at once."""
        last = DUSK if self._until is None else self._until
        sample = np.sort(np.concatenate([run.sample for kind in runs.values() for run in kind]))
        stride = _BATCH_ROWS // SAMPLED
        cuts: Integers = np.unique(sample[stride::stride])
        after = DAWN - 1
        for through in [*cuts[(cuts >= start) & (cuts < min(last, end))].tolist(), last]:
            tied = np.searchsorted(sample, through, "right") - np.searchsorted(sample, through)
            if tied > stride:  # more rows at one instant than a batch should hold
                yield self._between(runs, after, through - 1), after, through - 1
                empty = self._between({kind: [] for kind in runs}, 0, 0)
                for kind in runs:
                    for piece in pieces(runs[kind], through - 1, through):
                        yield empty | {kind: piece}, through - 1, through - 1
                yield empty, through - 1, through
            else:
                yield self._between(runs, after, through), after, through
            for run in (run for kind in runs.values() for run in kind if after < run.newest[-1] <= through):
                run.path.unlink()  # so that the ledger can have its room
            after = through

    def _between(self, runs: _Runs, after: int, through: int) -> dict[str, pa.Table]:
        return {kind: merged(runs[kind], after, through, schema) for kind, schema in self._schemas.items()}

    def _stepped(
        self, tables: dict[str, pa.Table], after: int, through: int, end: int
    ) -> Iterator[tuple[dict[str, pa.Table], int]]:
        now = min(through, end)
        if self._step:
            times = {kind: filled(table["time"], DAWN) for kind, table in tables.items()}
            taken = dict.fromkeys(tables, 0)
            for tick in range((after // self._step + 1) * self._step, now, self._step):
                ends = {kind: int(np.searchsorted(times[kind], tick, "right")) for kind in tables}
                yield {kind: table[taken[kind] : ends[kind]] for kind, table in tables.items()}, tick
                taken = ends
            tables = {kind: table[taken[kind] :] for kind, table in tables.items()}
        yield tables, now


def _blank(path: Path) -> bool:
    """JSON Lines has no header, so this is how it says that there are no rows."""
    return path.is_file() and path.stat().st_size <= len("\r\n") and not path.read_bytes().strip()


def _as_written(path: Path, feed: Feed, config: Config) -> Feed:
    """A file that has a label column is read by it, even if every message of the feed means fraud."""
    if not feed.all_fraud:
        return feed
    paths = {name: feed.fields.get(name, name) for name in LABEL_FIELDS}
    wanted = Wanted(paths, LABEL_FIELDS[:2], "labels.fields.{} in the config", config.limits.message_bytes)
    first = next(chunks(path, wanted), None)
    return feed.model_copy(update={"all_fraud": first is None or "is_fraud" not in first.fields})


def _matching(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    names = [str(path)] if path.is_file() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if files := [Path(name) for name in sorted(names) if Path(name).is_file()]:
        return files
    mend = f"Name its files, as in '{path}/*.csv'" if path.is_dir() else "Check the path"
    raise UserError(f"No file matches {pattern}. {mend}.")

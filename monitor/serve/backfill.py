"""Replayed history as OpenMetrics, for `promtool tsdb create-blocks-from openmetrics`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.config.base import Duration
from monitor.engine import Engine
from monitor.errors import UserError
from monitor.serve.catalogue import JOB
from monitor.serve.exposition import Metric
from monitor.serve.samples import snapshot_samples
from monitor.times import DAY, HOUR, MINUTE, SECOND, wall_clock

# Prometheus keeps its last three hours in memory. A new block that reached into them would cost it samples.
_LEFT_TO_PROMETHEUS = 3 * HOUR


class Backfill:
    """The format keeps each metric's samples together, so they wait in a file for each metric."""

    def __init__(self, path: Path, spool: Path, step: int) -> None:
        self._path, self._spool, self._step = path, spool, step
        self._metrics: dict[Metric, Path] = {}
        self._recorded: int | None = None

    def record(self, engine: Engine) -> None:
        """Call after each batch. It takes a snapshot at the first that reaches each multiple of the step."""
        now = engine.clock.now
        if now is None or now // self._step == self._recorded or now > wall_clock() - _LEFT_TO_PROMETHEUS:
            return
        self._recorded = now // self._step
        job = f'{{job="{JOB}"'
        for metric, lines in snapshot_samples(engine.snapshot(), engine.ledger.config).items():
            with_job = (f"{job},{line[1:]}" if line[0] == "{" else f"{job}}}{line}" for line in lines)
            spool = self._metrics.setdefault(metric, self._spool / metric.name)
            with _writing(self._path), spool.open("ab") as file:
                file.write("".join(f"{metric}{line} {now // SECOND}\n" for line in with_job).encode())

    def finish(self) -> None:
        whole = self._spool / "whole"
        with whole.open("wb") as file:
            for metric, spool in self._metrics.items():
                family = metric.name.removesuffix("_total")
                file.write(f"# HELP {family} {metric.help}\n# TYPE {family} {metric.type}\n".encode())
                lines = spool.read_bytes().removesuffix(b"\n").split(b"\n")
                # Stable, so each series stays in time order.
                lines.sort(key=lambda line: line.rsplit(b" ", 2)[0])
                file.write(b"\n".join(lines) + b"\n")
                spool.unlink()
            file.write(b"# EOF\n")
        whole.replace(self._path)


def step_of(text: str) -> int:
    """The dashboards join samples up to a day apart."""
    with suppress(ValueError):
        if MINUTE <= (step := Duration(text)) <= DAY:
            return step
    raise UserError(f"--step {text} is not a span from 1m to 1d. Write it like 6h.")


@contextmanager
def backfilling(path: Path, step: int) -> Iterator[Backfill]:
    """The file appears whole at the end, or not at all."""
    if path.exists() and not _is_backfill(path):
        raise UserError(f"{path} exists and is not an earlier backfill. Give --openmetrics a new file name.")
    with ExitStack() as stack:
        with _writing(path):
            spool = stack.enter_context(TemporaryDirectory(prefix=".openmetrics-", dir=path.parent))
        yield (backfill := Backfill(path, Path(spool), step))
        with _writing(path):
            backfill.finish()


def _is_backfill(path: Path) -> bool:
    if not path.is_file():
        return False
    with _writing(path), path.open("rb") as file:
        start = file.read(6)
    return start in (b"# HELP", b"# EOF\n", b"")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Give --openmetrics another place.") from None

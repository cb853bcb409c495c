"""The engine put to work: on a finite source, on stored state, or live behind HTTP."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from rich.console import Console
from rich.progress import Progress

from monitor.config.settings import Config
from monitor.engine import Engine
from monitor.errors import UserError
from monitor.ledger.backup import BackupRequests
from monitor.ledger.ledger import Ledger
from monitor.ledger.storage.database import FILE_NAME, explained
from monitor.review.desk import WeeklyCopies
from monitor.serve.board import Board
from monitor.serve.publisher import Publisher
from monitor.sources.source import FiniteSource, Source
from monitor.times import wall_clock

log = logging.getLogger(__name__)


@contextmanager
def opened(config: Config, state: Path | None) -> Iterator[Engine]:
    """With no state directory, nothing is kept."""
    with ExitStack() as stack:
        folder = state or Path(stack.enter_context(TemporaryDirectory(prefix="fraud-monitor-")))
        ledger = stack.enter_context(closing(Ledger(folder, config, durable=state is not None)))
        with explained(ledger.path):
            yield Engine(ledger)


@contextmanager
def stored(config: Config) -> Iterator[Engine]:
    if not (config.state_dir / FILE_NAME).exists():
        raise UserError(f"There is no state in {config.state_dir}. Check state_dir, or first use `run`.")
    with opened(config, config.state_dir) as engine:
        yield engine


def replaying(engine: Engine, source: FiniteSource) -> Iterator[None]:
    """Consumes the source under a progress bar, and yields after each batch."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Replaying", total=1)
        for _ in engine.consume(source):
            bar.update(task, completed=source.progress)
            yield


@contextmanager
def replayed(config: Config, source: FiniteSource, state: Path | None = None) -> Iterator[Engine]:
    with opened(config, state) as engine:
        for _ in replaying(engine, source):
            pass
        yield engine


def stop_signal() -> Event:
    """Set by SIGTERM or Ctrl-C, which then no longer interrupt a batch."""
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def hold(board: Board) -> None:
    """Keeps a finished stream's board fresh until told to stop."""
    stop = stop_signal()
    while not stop.is_set():
        board.fresh_at = board.turned_at = wall_clock()
        stop.wait(1)


def run(config: Config, source: Source) -> None:
    """Consumes and serves until told to stop."""
    from monitor.serve.http import serving

    # The engine lets go of the interpreter at each call into numpy or DuckDB, and needs it back soon.
    sys.setswitchinterval(0.0005)
    stop = stop_signal()
    with opened(config, config.state_dir) as engine, closing(BackupRequests(engine.ledger)) as backups:
        board = Board(config, source.reading, engine.ledger.reader, turned_at=wall_clock())
        copies = WeeklyCopies(board.desk, config.state_dir / "reviews", config.review.copies)
        with serving(board) as url, closing(copies):
            log.info("Serving on %s", url)
            publisher = Publisher(board, engine.snapshot)
            for batch in engine.consume(source):
                alerts_changed = engine.watch(source.reading(), wall_clock())
                changed, backlog = batch is not None or alerts_changed, batch is not None and batch.in_backlog
                publisher.turn(changed=changed, idle=batch is None, backlog=backlog)
                backups.serve()
                if not backlog:
                    copies.turn(board.snapshot)
                if stop.is_set():
                    break
    log.info("Stopped")

"""A scrape: the frozen snapshot, and how the process is doing just now."""

import shutil
from contextlib import suppress
from importlib.metadata import version

from prometheus_client import ProcessCollector, generate_latest

from monitor.serve import catalogue
from monitor.serve.board import Board
from monitor.serve.exposition import Samples
from monitor.serve.samples import snapshot_samples
from monitor.times import SECOND, wall_clock

_PROCESS = ProcessCollector(registry=None)
_VERSION = version("fraud-monitor")


def scrape(board: Board) -> bytes:
    """A snapshot is made every second and scraped far less often, so it becomes text only here."""
    snapshot, now = board.snapshot, wall_clock()
    samples = Samples() if snapshot is None else snapshot_samples(snapshot, board.config)
    samples.add(catalogue.INFO, 1, _VERSION)
    samples.add(catalogue.READY, snapshot is not None)
    if snapshot is not None:
        samples.add(catalogue.SNAPSHOT_AGE, max(now - board.fresh_at, 0) / SECOND)
        samples.add(catalogue.LEDGER_SIZE, snapshot.ledger_bytes)
    reading = board.reading()
    samples.add(catalogue.SOURCE_UP, reading.problem is None)
    for (topic, partition), messages in reading.lag.items():
        samples.add(catalogue.LAG, messages, topic, str(partition))
    for feed, heard_at in reading.heard_at.items():
        samples.add(catalogue.SILENCE, max(now - heard_at, 0) / SECOND, feed)
    with suppress(FileNotFoundError):  # a start has yet to make the folder
        disk = shutil.disk_usage(board.config.state_dir)
        samples.add(catalogue.DISK_FREE, disk.free)
        samples.add(catalogue.DISK_SIZE, disk.total)
    return samples.text() + generate_latest(_PROCESS)

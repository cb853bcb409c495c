"""A directory into which label files are dropped."""

import hashlib
import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from monitor.config.events import Feed
from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.events.batch import Batch
from monitor.events.schema import LABELS, REJECTS, scores_schema
from monitor.sources.files.decoding import FileDecoder
from monitor.times import DAWN, DUSK, SECOND, wall_clock

_SETTLED = 2 * SECOND  # unchanged for so long, a file that looks whole is read
_ABANDONED = 30 * SECOND  # and so is one that looks half-written
_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".crc", ".md5", ".sha256", ".done")

_log = logging.getLogger(__name__)
_Version = tuple[int, int, int]  # inode, size and time of change


class DirectoryFeed:
    """A file is known by its bytes and not its name, so a copy counts once and a grown file adds its rest.

    The positions hold, under the hash of each file that was read, its size and its last line.
    """

    def __init__(self, config: Config, feed: Feed) -> None:
        if feed.directory is None or not feed.directory.is_dir():
            raise UserError(
                f"The label directory {feed.directory} does not exist. Make it, or mend the path."
            )
        self._config, self._feed, self._directory = config, feed, feed.directory
        self._prefix = f"directory:{feed.name}:"
        self._no_scores = scores_schema(config.segments).empty_table()
        self._still_since: dict[Path, tuple[_Version, int]] = {}
        self._handled: dict[Path, _Version] = {}
        self._suspect: dict[Path, _Version] = {}
        self._listable = True

    def poll(self, positions: Mapping[str, Any]) -> Batch | None:
        """The next file's labels, or None while no file is ready."""
        waiting = self._waiting()
        for index, (path, version, still_for) in enumerate(waiting):
            if still_for < (_ABANDONED if self._suspect.get(path) == version else _SETTLED):
                continue
            if (batch := self._take(path, version, still_for >= _ABANDONED, positions)) is not None:
                return replace(batch, held_at=DAWN if index + 1 < len(waiting) else DUSK)
        return None

    def _waiting(self) -> list[tuple[Path, _Version, int]]:
        now = wall_clock()
        try:
            versions = dict(self.listing())
            self._listable = True
        except OSError as error:
            if self._listable:
                _log.warning("Cannot list %s: %s. Trying again.", self._directory, error.strerror)
            self._listable = False
            return []
        seen = self._still_since
        self._still_since = {
            path: seen[path] if path in seen and seen[path][0] == version else (version, min(now, version[2]))
            for path, version in versions.items()
        }
        self._handled = {path: version for path, version in self._handled.items() if path in versions}
        self._suspect = {path: version for path, version in self._suspect.items() if path in versions}
        return [
            (path, version, now - since)
            for path, (version, since) in sorted(self._still_since.items())
            if self._handled.get(path) != version
        ]

    def listing(self) -> Iterator[tuple[Path, _Version]]:
        for path in self._directory.iterdir():
            finished = not path.name.startswith((".", "_", "~")) and path.suffix.lower() not in _UNFINISHED
            if finished and path.is_file() and (version := _version(path)) and version[1]:
                yield path, version

    def _take(self, path: Path, version: _Version, final: bool, positions: Mapping[str, Any]) -> Batch | None:
        known = {
            key.removeprefix(self._prefix): entry
            for key, entry in positions.items()
            if key.startswith(self._prefix)
        }
        digest = hashlib.sha256(os.fsencode(path)).hexdigest()  # for a file that cannot even be opened
        batch: Batch | None = None
        try:
            digest, done, whole = _fingerprint(path, known)
            if "lines" in known.get(digest, {}):
                self._handled[path] = version
                return None
            if whole or final:
                batch, lines = self._read(path, done)
                batch = replace(
                    batch, positions={self._prefix + digest: {"size": version[1], "lines": lines}}
                )
        except (UserError, OSError) as error:
            if final:
                _log.warning("A label file is skipped until it changes: %s", error)
                reject = {"feed": self._feed.name, "reason": "unreadable_file", "place": _shown(path)}
                rejects = pa.Table.from_pylist([] if digest in known else [reject], REJECTS)
                batch = Batch(self._no_scores, rejects=rejects, positions={self._prefix + digest: {}})
        if batch is None or _version(path) != version:
            self._suspect[path] = version
            return None
        self._handled[path] = version
        return batch if len(batch.rejects) or any(batch.positions.values()) else None

    def _read(self, path: Path, done: int) -> tuple[Batch, int]:
        """All of a file after line `done`, or nothing: a file that breaks off is read again when whole."""
        file = FileDecoder(path, self._config, self._feed)
        labels, rejects, ignored, last = [LABELS.empty_table()], [REJECTS.empty_table()], 0, done
        for whole_chunk, habits in file.chunks():
            chunk = whole_chunk.where(whole_chunk.lines > done)
            decoded = file.decode(chunk, habits)
            labels.append(decoded.events)
            rejects.append(file.rejects(chunk, decoded))
            ignored += decoded.ignored
            last = int(chunk.lines.max(initial=last))
        if not done:
            file.check_readable()
        return Batch(self._no_scores, pa.concat_tables(labels), pa.concat_tables(rejects), ignored), last


def _shown(path: Path) -> str:
    return str(path).encode(errors="replace").decode()


def _version(path: Path) -> _Version | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns // 1000


def _fingerprint(path: Path, known: Mapping[str, Any]) -> tuple[str, int, bool]:
    """The file's hash; how many of its lines an earlier, shorter file held; and whether it looks whole."""
    size, digest, done, last = path.stat().st_size, hashlib.sha256(), 0, b""
    shorter = {entry["size"] for entry in known.values() if entry.get("size", size) < size}
    with path.open("rb") as file:
        packed = file.peek(4).startswith((b"PAR1", b"\x1f\x8b"))  # these show it themselves when cut short
        for end in sorted({*shorter, size}):
            while block := file.read(min(1 << 20, end - file.tell())):
                digest.update(block)
                last = block[-1:]
            if lines := known.get(digest.hexdigest(), {}).get("lines"):
                cut_mid_line = not packed and last not in b"\r\n" and file.peek(1)[:1] not in b"\r\n"
                done = lines - cut_mid_line
    return digest.hexdigest(), done, packed or last in b"\r\n"

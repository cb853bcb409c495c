"""One file of scores or labels, as decoded pieces."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from monitor.config.events import LABEL_FIELDS, Feed
from monitor.config.settings import Config
from monitor.events.decoder import Decoded, Decoder, Habits
from monitor.sources.files.habits import chunks_with_habits
from monitor.sources.files.layout import Chunk, Wanted
from monitor.sources.files.reader import nothing_readable


class FileDecoder:
    """Reads in order, on one thread; `decode` may then run on any."""

    def __init__(
        self, path: Path, config: Config, feed: Feed | None, label_column: str | None = None
    ) -> None:
        self.path, self._config = path, config
        self._decoder = Decoder(config, feed, label_column=label_column)
        paths = self._decoder.paths
        if feed is None:
            # A field that the user took the trouble to map must be there.
            mapped = [name for name in config.scores.fields if name in paths]
            required = ["transaction_id", "timestamp", "score", *mapped]
            self._time_format, mend = config.scores.time_format, "scores.fields.{} in the config"
        else:
            required = [name for name in LABEL_FIELDS if name in paths]
            self._time_format = config.labels.completed(feed).time_format
            mend = "labels.fields.{} in the config"
        self._wanted = Wanted(paths, required, mend, config.limits.message_bytes)
        self._rejects: Counter[str] = Counter()
        self._readable = False

    def chunks(self) -> Iterator[tuple[Chunk, Habits]]:
        return chunks_with_habits(
            self.path,
            self._wanted,
            time_format=self._time_format,
            decimal_mark=self._config.scores.decimal_mark,
        )

    def decode(self, chunk: Chunk, habits: Habits) -> Decoded:
        decoded = self._decoder.fields(chunk.fields, chunk.faults, habits)
        if len(decoded.rows) or decoded.ignored:
            self._readable = True
        self._rejects.update(decoded.faults.counts())
        return decoded

    def rejects(self, chunk: Chunk, decoded: Decoded) -> pa.Table:
        return decoded.rejects(lambda row: f"{self.path} {chunk.unit} {chunk.lines[row]}")

    def check_readable(self) -> None:
        """Call when every chunk is decoded."""
        if self._rejects and not self._readable:
            raise nothing_readable(self.path, self._rejects)

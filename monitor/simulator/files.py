"""A stream written to files, with the config that replays them."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
import yaml

from monitor.errors import UserError
from monitor.events.arrow import contents, literal, select, whole
from monitor.simulator.events import Events
from monitor.simulator.scenarios import settings_for
from monitor.simulator.stream import Stream


def json_lines(table: pa.Table) -> list[bytes]:
    return list(_json(table).to_pylist())


def _json(table: pa.Table, ending: str = "") -> pa.Array:
    events = pa.StructArray.from_arrays(
        [whole(its) for its in _with_iso_times(table).columns], table.column_names
    )
    return whole(select(f"encode(to_json(event) || {literal(ending)})", event=events)[0])


def _with_iso_times(table: pa.Table) -> pa.Table:
    """To the millisecond. `strftime` takes ten times as long."""
    spaced = table["timestamp"].cast(pa.timestamp("ms"), safe=False).cast(pa.string())
    text = pc.binary_join_element_wise(pc.binary_replace_slice(spaced, 10, 11, "T"), "Z", "")
    return table.set_column(table.column_names.index("timestamp"), "timestamp", text)


def write_files(
    stream: Stream, days: Iterable[Events], directory: Path, suffix: str, overwrite: bool = False
) -> tuple[Path, Path, Path]:
    """Returns the paths of the scores, the labels and the config."""
    paths = (directory / f"scores.{suffix}", directory / f"labels.{suffix}", directory / "config.yaml")
    if not overwrite and (taken := next((path for path in paths if path.exists()), None)):
        raise UserError(f"{taken} exists already. Choose another directory with -o, or add --overwrite.")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            files = [opened.enter_context(path.open("wb")) for path in paths[:2]]
            parquet: dict[int, pyarrow.parquet.ParquetWriter] = {}
            for day, events in enumerate(days):
                for number, table in enumerate((events.scores, events.labels)):
                    file = files[number]
                    if suffix == "jsonl":
                        file.write(contents(_json(table, "\n"))[0].data)
                    elif suffix == "csv":
                        options = pyarrow.csv.WriteOptions(include_header=day == 0, quoting_style="none")
                        pyarrow.csv.write_csv(_with_iso_times(table), file, options)
                    else:
                        if day == 0:
                            writer = pyarrow.parquet.ParquetWriter(file, table.schema)
                            parquet[number] = opened.enter_context(writer)
                        parquet[number].write_table(table)
        paths[2].write_text(yaml.safe_dump(settings_for(stream), sort_keys=False))
    except OSError as error:
        raise UserError(f"Cannot write to {directory}: {error.strerror}. Choose another with -o.") from None
    return paths

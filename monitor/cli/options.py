"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from monitor.errors import UserError
from monitor.times import MINUTE, from_iso, wall_clock

ConfigPath = Annotated[Path, Option("--config", "-c", metavar="CONFIG", help="The YAML config.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Until = Annotated[
    str | None,
    Option(metavar="TIME", help="End at this time, such as 2026-03-01T00:00:00Z. With no offset it is UTC."),
]


def instant(until: str | None) -> int | None:
    if until is None:
        return None
    try:
        return from_iso(until)
    except ValueError:
        raise UserError(f"--until {until} is not a time. Write it like 2026-03-01T00:00:00Z.") from None


def refuse_future(until: int | None) -> None:
    if until is not None and until > wall_clock() + 5 * MINUTE:
        raise UserError("--until is in the future, and a stored clock never goes back. Leave out --state.")


def write_output(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {str(error.strerror).lower()}. Give -o another path."
        ) from None

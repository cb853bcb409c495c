"""`fraud-monitor simulate`."""

from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from monitor.errors import UserError

if TYPE_CHECKING:
    from monitor.simulator.stream import Stream

_LIVE_DAYS = 3650


class Format(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    JSONL = "jsonl"


def simulate(
    name: Annotated[str | None, Argument(metavar="[SCENARIO]", help="Leave out to list them.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The directory to write to.", show_default="./SCENARIO")
    ] = None,
    file_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.PARQUET,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files of the same names.")] = False,
    kafka: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Send to this broker, and print a matching config.")
    ] = None,
    config: Annotated[
        Path | None, Option("--config", "-c", help="Send to the broker and topics of this config.")
    ] = None,
    live: Annotated[
        bool, Option("--live", help="Send --days of history up to the present, then go on in real time.")
    ] = False,
    seed: Annotated[int, Option(min=0)] = 0,
    days: Annotated[int, Option(min=1, max=3650)] = 112,
    per_day: Annotated[int, Option(min=1, max=20_000_000, help="Transactions a day.")] = 20_000,
    fraud_rate: Annotated[float, Option(help="A share, from 0 to 0.5.")] = 0.01,
    change_day: Annotated[
        float | None, Option(min=0, help="When the scenario's change comes.", show_default="5/8 of --days")
    ] = None,
    recovery_day: Annotated[float | None, Option(min=0, help="When the change is undone.")] = None,
    start: Annotated[datetime | None, Option(formats=["%Y-%m-%d"], show_default="2023-01-02")] = None,
) -> None:
    """Write a named, seeded scenario to files or to Kafka."""
    from monitor.simulator.scenarios import SCENARIOS, scenario
    from monitor.simulator.stream import Stream
    from monitor.times import DAY, from_datetime, wall_clock

    if name is None:
        width = max(map(len, SCENARIOS))
        print("\n".join(f"{known:{width}}  {story}" for known, (story, _) in SCENARIOS.items()))
        return

    change_day = days * 5 // 8 if change_day is None else change_day
    today = wall_clock() // DAY * DAY
    first = from_datetime(start.replace(tzinfo=UTC)) if start else min(Stream.start, today - days * DAY)
    for wrong, message in (
        (sum(map(bool, (output, kafka, config))) > 1, "Give only one of -o, --kafka and -c."),
        (live and not (kafka or config), "--live sends to Kafka. Add --kafka HOST:PORT or -c CONFIG."),
        (live and start, "--live starts --days before today. Leave out --start."),
        (not 0 <= fraud_rate <= 0.5, "--fraud-rate is a share from 0 to 0.5: write 1% as 0.01."),
        (not change_day < (_LIVE_DAYS if live else days), "--change-day is past the end. Raise --days."),
        (
            recovery_day is not None and not change_day < recovery_day < 2 * _LIVE_DAYS,
            f"--recovery-day must be a day after the change, which is on day {change_day:g}.",
        ),
        (first + days * DAY > today, "The stream would run into the future. Give an earlier --start."),
    ):
        if wrong:
            raise UserError(message)

    stream = scenario(
        name.lower(),
        seed=seed,
        start=today - days * DAY if live else first,
        days=days + _LIVE_DAYS * live,
        per_day=per_day,
        fraud_rate=fraud_rate,
        change_day=change_day,
        recovery_day=recovery_day,
    )
    if kafka or config:
        _to_kafka(stream, kafka, config, live)
    else:
        _to_files(stream, output or Path(name), file_format, overwrite)


def _to_files(stream: "Stream", directory: Path, file_format: Format, overwrite: bool) -> None:
    import shlex

    from rich.console import Console
    from rich.progress import track

    from monitor.simulator.events import daily_events
    from monitor.simulator.files import write_files

    console = Console(stderr=True)
    days = track(
        daily_events(stream),
        "Simulating",
        total=stream.days,
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    scores, labels, config = map(str, write_files(stream, days, directory, file_format, overwrite))
    print(f"Wrote {stream.days} days. To see what the monitor makes of them:")
    print(" ", shlex.join(["fraud-monitor", "replay", scores, labels, "-c", config]))


def _to_kafka(stream: "Stream", servers: str | None, path: Path | None, live: bool) -> None:
    import logging

    import yaml

    from monitor.config.load import checked, load_config
    from monitor.config.settings import Config
    from monitor.simulator.scenarios import settings_for
    from monitor.simulator.topics import send
    from monitor.times import MINUTE, WEEK, wall_clock
    from monitor.wording import moment

    if path:
        config = load_config(path)
    else:
        settings = {"kafka": {"bootstrap_servers": servers}, **settings_for(stream)}
        config = checked(Config, settings, Path("given by --kafka"))
        print(yaml.safe_dump(settings, sort_keys=False), end="", flush=True)

    log = logging.getLogger(__name__)
    logging.getLogger("kafka").setLevel(logging.CRITICAL)  # it logs each retry; the failure is told once
    told = None
    for through in send(stream, config, live):
        stage = "live" if through > wall_clock() - MINUTE else (through + 1 - stream.start) // WEEK
        if stage != told:
            log.info("Sent through %s%s", moment(through), "; now in real time" * (stage == "live"))
            told = stage

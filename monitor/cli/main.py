"""The `fraud-monitor` command. Each command imports its work only when it runs, so `--help` is instant."""

import gc
import logging
import signal
import sys

import typer

from monitor.cli.check import check
from monitor.cli.demo import demo
from monitor.cli.evaluate import evaluate
from monitor.cli.replay import replay
from monitor.cli.review import review
from monitor.cli.run import run
from monitor.cli.simulate import simulate
from monitor.cli.state import backup, rejects, restore
from monitor.cli.tuning import tune
from monitor.errors import UserError

app = typer.Typer(
    help="Watch a fraud model in production: AUC, recall, false alarms, cost and drift.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help; importing Rich would double its time
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for command in (run, demo, replay, evaluate, review, simulate, check, rejects, backup, restore):
    app.command()(command)


def main() -> None:
    tune()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("monitor").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are cleared away
    try:
        app()
    except UserError as error:
        print(f"fraud-monitor: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # spares the exit a search for garbage among all that was imported

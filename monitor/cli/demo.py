"""`fraud-monitor demo`."""

from typing import Annotated

from typer import Option


def demo(
    once: Annotated[bool, Option("--once", help="Print the result and exit.")] = False,
    port: Annotated[int, Option(min=0, max=65535, envvar="FRAUD_MONITOR_HTTP__PORT")] = 9464,
) -> None:
    """Watch a simulated stream with a planted drift. Needs no broker and no config."""
    from contextlib import ExitStack

    from monitor.cli.demo_story import print_story
    from monitor.serve.board import Board
    from monitor.serve.http import serving
    from monitor.service import hold, opened, replaying
    from monitor.simulator.scenarios import config_for, scenario
    from monitor.simulator.source import SimulatedSource
    from monitor.times import WEEK

    stream = scenario("sudden")
    config = config_for(stream, http={"port": port})
    source = SimulatedSource(stream, config, step=WEEK)
    with opened(config, None) as engine, ExitStack() as stack:
        board = Board(config, source.reading, engine.ledger.reader)
        url = None if once else stack.enter_context(serving(board))
        weekly = [engine.snapshot(segments=False) for _ in replaying(engine, source)]
        board.snapshot = engine.snapshot()
        print_story(stream, weekly, url)
        if not once:
            hold(board)

"""`fraud-monitor check`."""

from monitor.cli.options import ConfigPath
from monitor.errors import UserError

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


def check(config: ConfigPath) -> None:
    """Check the config, the broker, the topics and real messages, and say what to mend."""
    from rich.console import Console
    from rich.text import Text

    from monitor.config.load import load_config
    from monitor.sources.check.finding import counted
    from monitor.sources.check.setup import check_setup

    console, problems = Console(soft_wrap=True), 0
    for finding in check_setup(load_config(config)):
        problems += finding.level == "problem"
        level = (f"{finding.level:8}", _STYLES[finding.level])
        console.print(Text.assemble(level, (f"{finding.subject}: ", "bold"), finding.text))
    if problems:
        raise UserError(f"Found {counted(problems, 'problem')}. Mend as told above, and check again.")
    console.print(Text(f"Ready: fraud-monitor run -c {config}"))

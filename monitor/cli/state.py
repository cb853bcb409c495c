"""`fraud-monitor backup`, `restore` and `rejects`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from monitor.cli.options import AsJson, ConfigPath


def backup(config_path: ConfigPath, file: Annotated[Path, Argument(help="A new file to write.")]) -> None:
    """Copy the state to one file, also while `run` is running."""
    from monitor.config.load import load_config
    from monitor.ledger.backup import back_up

    back_up(load_config(config_path), file)
    print(f"Wrote {file}")


def restore(config_path: ConfigPath, file: Annotated[Path, Argument(help="A file from `backup`.")]) -> None:
    """Make a backup the state, from which `run` carries on."""
    from monitor.config.load import load_config
    from monitor.ledger import backup

    config = load_config(config_path)
    backup.restore(config, file)
    print(f"Restored {file} to {config.state_dir}")


def rejects(config_path: ConfigPath, as_json: AsJson = False) -> None:
    """List the latest events that could not be read: where each is, and why."""
    import json

    from monitor.cli.printing import print_rejects
    from monitor.config.load import load_config
    from monitor.ledger.storage.database import StateInUse
    from monitor.serve.client import ask
    from monitor.service import stored

    config = load_config(config_path)
    try:
        with stored(config) as engine:
            recent = engine.ledger.recent_rejects()
    except StateInUse:
        recent = json.loads(ask(config, "/rejects"))
    if as_json:
        print(json.dumps(recent, indent=2))
    else:
        print_rejects(recent)

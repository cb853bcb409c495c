"""`fraud-monitor run`."""

from monitor.cli.options import ConfigPath
from monitor.errors import UserError


def run(config_path: ConfigPath) -> None:
    """Consume Kafka and serve HTTP until stopped."""
    from monitor import service
    from monitor.config.load import load_config
    from monitor.sources.live import live_source

    config = load_config(config_path)
    if config.kafka is None:
        raise UserError(f"`run` needs a broker. Add kafka.bootstrap_servers to {config_path}.")
    service.run(config, live_source(config))

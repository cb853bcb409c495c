"""How to reach Kafka."""

from pydantic import Field

from monitor.config.base import Section


class Kafka(Section):
    bootstrap_servers: list[str] = Field(min_length=1)
    group_id: str = "fraud-monitor"

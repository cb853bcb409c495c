"""What to alert on."""

from monitor.config.base import Duration, Section


class Alerts(Section):
    baseline: Duration = Duration("28d")

"""All detectors and their alerts, as the engine sees them."""

from collections.abc import Mapping

from monitor.alerts.alert import Alert
from monitor.ledger.ledger import Ledger
from monitor.metrics.tally import Tally
from monitor.sources.source import Reading


class Alerts:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def advance(self, now: int) -> None:
        """Runs every tick up to `now`, and saves. Called within the batch's transaction."""

    def watch(self, reading: Reading, wall_clock: int, now: int | None) -> bool:
        """Runs the liveness checks, about once a second in `run`. Says whether there is anything to save."""
        return False

    def save(self) -> None:
        """Called within a transaction."""

    def all(self) -> list[Alert]:
        """Resolved ones too, oldest first."""
        return []

    def score_baselines(self) -> Mapping[str, Tally]:
        """For each model that has one, what `score_psi` is measured from."""
        return {}

"""Every view of every window."""

from collections.abc import Mapping

from monitor.ledger.cells import Grouping, Span, as_tally
from monitor.ledger.reader import Reader
from monitor.metrics.measure import MAIN_KEYS, measure
from monitor.metrics.tally import Tally
from monitor.windows.figures import WindowFigures
from monitor.windows.grouped import CappedTally, split
from monitor.windows.rules import rules_of


class Windows:
    def __init__(self, ledger: Reader) -> None:
        self._config = config = ledger.config
        self._tallies = {
            (window, view, segment): CappedTally(ledger, Grouping(segment=segment))
            for window in config.windows
            for view in ("mature", "observed")
            for segment in (None, *config.segments)
        }

    def totals(self, now: int, score_baselines: Mapping[str, Tally]) -> list[WindowFigures]:
        return self._figures(now, None)

    def segments(self, now: int) -> list[WindowFigures]:
        return [figures for segment in self._config.segments for figures in self._figures(now, segment)]

    def _figures(self, now: int, segment: str | None) -> list[WindowFigures]:
        found = []
        for window in self._config.windows:
            for view, end in (("mature", now - self._config.labels.maturity), ("observed", now)):
                cells = self._tallies[window, view, segment].over(Span(end - window, end, now))
                for (model, *value), part in split(
                    cells, ["model", "value"] if segment else ["model"]
                ).items():
                    tally = as_tally(part)
                    figures = measure(tally, rules_of(self._config), MAIN_KEYS if segment else None)
                    where = {segment: value[0]} if segment else {}
                    found.append(
                        WindowFigures(window.text, view, model, where, int(tally.rows.sum()), figures)
                    )
        return found

"""ScoreDrift: the last day's or week's scores against the model's own baseline. It needs no labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.alerts.baseline import baseline_span, scopes_of, tally_of
from monitor.alerts.daily import DailyDetector, Incident, Memory, named
from monitor.arrays import Floats
from monitor.ledger.cells import Span
from monitor.ledger.queries.cohorts import Reign, Selection
from monitor.ledger.reader import Reader
from monitor.metrics.curve import ratio
from monitor.metrics.scores import psi, psi_edges
from monitor.metrics.tally import Tally
from monitor.times import DAY, WEEK
from monitor.windows.models.lineage import Lineage, Lineages
from monitor.wording import date, duration, percent

NAME = "ScoreDrift"
_LENGTHS = np.array([1, 3, 7])  # days
_MATTERS = 0.1  # the PSI that is customarily taken for a shift
_CHANCE = 150  # a chi-square that neither sampling nor one drained card of 40 payments reaches
_LEAST_ROWS = 200


class _ScoreBaseline:
    def __init__(self, ledger: Reader, model: str, span: Span) -> None:
        self._ledger, self._model, self.span = ledger, model, span
        self.scopes = scopes_of(ledger, model, span)
        scope, _, score, rows = cells = self._read(span)
        self._edges = [
            psi_edges(score[own], rows[own]) if (own := scope == index).any() else np.zeros(0)
            for index in range(len(self.scopes))
        ]
        days = self._banded(span, *cells)
        self.bands = days.sum(axis=1)  # by scope and band
        # Weekends and paydays differ from the rest. What the baseline itself held, twice, is no drift.
        beyond_chance = psi(days, self.bands[:, None]) - _chance(days, self.bands[:, None]) / 7
        usual = np.sort(np.where(days.sum(axis=-1) >= _LEAST_ROWS, beyond_chance, 0), axis=1)[:, -2:][:, 0]
        self.limit = np.maximum(_MATTERS, 2 * usual)

    def daily(self, span: Span) -> Floats:
        """Rows by scope, day and band."""
        return self._banded(span, *self._read(span))

    def _read(self, span: Span) -> list[np.ndarray]:
        selection = Selection((Reign(self._model, span.start, span.end),), self.scopes)
        cells = self._ledger.daily_scores(span, selection)
        return [cells[name].to_numpy() for name in ("scope", "day", "score", "rows")]

    def _banded(self, span: Span, scope: np.ndarray, day: np.ndarray, score: Floats, rows: Floats) -> Floats:
        shape = (len(self.scopes), (span.end - span.start) // DAY, max(map(len, self._edges)) + 1)
        band = np.zeros(len(score), np.intp)
        for index, edges in enumerate(self._edges):
            own = scope == index
            band[own] = np.searchsorted(edges, score[own])
        place = np.ravel_multi_index((scope, day, band), shape)
        return np.bincount(place, rows, int(np.prod(shape))).reshape(shape).astype(np.float64)


def _chance(now: Floats, then: Floats) -> Floats:
    """A PSI that chance does not reach."""
    return np.asarray(_CHANCE * (1 / now.sum(axis=-1).clip(1) + 1 / then.sum(axis=-1).clip(1)))


class ScoreDrift(DailyDetector):
    names = pins_clear = (NAME,)

    def __init__(self, ledger: Reader, lineages: Lineages, state: dict[str, Any]) -> None:
        super().__init__(ledger, lineages, state)
        self._span = Span(0, 0)
        self._baselines: dict[str, _ScoreBaseline] = {}
        self._daily: dict[str, Floats] = {}

    def begin(self, ticks: Sequence[int]) -> None:
        self._span, self._daily = Span(ticks[0] - WEEK, ticks[-1]), {}

    def judge(self, model: str, lineage: Lineage, tick: int, memory: Memory) -> None:
        span = Span(*baseline_span(self.config.alerts, lineage.models[model].first))
        if tick <= span.end:
            memory.waiting[NAME] = f"its score baseline is not complete until {date(span.end)}"
            return
        if model not in self._baselines or self._baselines[model].span != span:
            self._baselines[model] = _ScoreBaseline(self.ledger, model, span)
        baseline = self._baselines[model]
        if baseline.bands[0].sum() < _LEAST_ROWS:
            memory.waiting[NAME] = f"its score baseline holds fewer than {_LEAST_ROWS} transactions"
            return
        if model not in self._daily:
            self._daily[model] = baseline.daily(self._span)
        today = (tick - self._span.start) // DAY
        starts = tick - DAY * np.arange(1, 8)
        newest_first = self._daily[model][:, today - 7 : today][:, ::-1]
        fresh = starts >= max(span.end, memory.since.get(NAME, span.end))
        recent = np.cumsum(newest_first * fresh[:, None], axis=1)[
            :, _LENGTHS - 1
        ]  # by scope, length and band
        self._decide(model, baseline, recent, starts[_LENGTHS - 1], memory)

    def _decide(
        self, model: str, baseline: _ScoreBaseline, recent: Floats, starts: np.ndarray, memory: Memory
    ) -> None:
        then, limit = baseline.bands[:, None], baseline.limit[:, None]
        shift = psi(recent, then)
        enough = (recent.sum(axis=-1) >= _LEAST_ROWS) & (then.sum(axis=-1) >= _LEAST_ROWS)
        moved = enough & (shift > limit + _chance(recent, then))
        # The traffic outside a segment is the sum of the segment's other values.
        segments = np.array([segment for segment, _ in baseline.scopes])
        others = (segments[:, None] == segments) & ~np.eye(len(segments), dtype=bool)
        rows = recent.sum(axis=-1) * enough
        elsewhere = ratio(others @ (rows * shift), others @ rows)
        confined = moved & (others @ rows > 0) & (elsewhere < np.minimum(shift / 10, _MATTERS))

        if incident := memory.open.get(NAME):
            scope = baseline.scopes.index(incident.scope) if incident.scope in baseline.scopes else 0
            back = enough[scope] & (shift[scope] < limit[scope] / 2) & (starts > incident.onset)
            if back[1:].any():
                memory.close(NAME, int(starts[1 + np.argmax(back[1:])]))
            if back[1:].any() or not (scope and (moved[0] & (elsewhere[scope] > _MATTERS)).any()):
                return
            confined[:] = False
        chosen = confined if confined.any() else moved * (segments == "")[:, None]
        if not chosen.any():
            return
        scope, length = map(int, np.unravel_index(np.argmax(shift * chosen), shift.shape))
        blamed = 0 if scope else int(np.argmax((shift * enough * (segments != "")[:, None])[:, length]))
        upper = np.cumsum(then[scope, 0]) > 0.51 * then[scope, 0].sum()
        now, before = (float(rows @ upper / rows.sum()) for rows in (recent[scope, length], then[scope, 0]))
        where, span = f" in {named(baseline.scopes[scope])}" if scope else "", baseline.span
        summary = (
            f"The scores of model {model}{where} have moved: their PSI over the last "
            f"{duration(_LENGTHS[length] * DAY)} is {shift[scope, length]:.2f}, where up to "
            f"{limit[scope, 0]:.2f} is usual. {percent(now)} are in the range that held the top "
            f"{percent(before)} in the baseline ({date(span.start)} to {date(span.end - 1)})."
        )
        if blamed:
            summary += f" It is largest in {named(baseline.scopes[blamed])}, at {shift[blamed, length]:.2f}."
        memory.open[NAME] = Incident(summary, int(starts[length]), baseline.scopes[scope])


class ScoreBaselines:
    """What `score_psi` is measured from, whether or not the alert is on."""

    def __init__(self, ledger: Reader) -> None:
        self._ledger = ledger
        self._tallies: dict[tuple[str, Span], Tally] = {}

    def at(self, lineage: Lineage, now: int) -> dict[str, Tally]:
        spans = [
            (name, Span(*baseline_span(self._ledger.config.alerts, model.first)))
            for name, model in lineage.models.items()
            if model.role != "retired"
        ]
        self._tallies = {
            key: self._tallies.get(key) or tally_of(self._ledger, *key) for key in spans if key[1].end <= now
        }
        return {name: tally for (name, _), tally in self._tallies.items() if tally.rows.any()}

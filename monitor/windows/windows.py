"""Every view of every window."""

from collections.abc import Mapping, Sequence
from functools import cache

from monitor.config.base import Duration
from monitor.ledger.cells import OTHER, Span
from monitor.ledger.reader import Reader
from monitor.metrics import reasons
from monitor.metrics.figures import Estimate, Reason
from monitor.metrics.measure import ALL_KEYS, MAIN_KEYS
from monitor.metrics.tally import Tally
from monitor.windows.background import Background, Moment
from monitor.windows.blocking import BLINDED_KEYS, UNDECLARED_BLOCKING, blocks_undeclared
from monitor.windows.estimates.estimated import LABEL_KEYS, Estimated
from monitor.windows.estimates.lessons import DelaySummary
from monitor.windows.estimates.nowcast import nowcast
from monitor.windows.estimates.reporting import Reported
from monitor.windows.feeds.coverage import FeedHealth, gap_reason
from monitor.windows.figures import VIEWS, WindowFigures
from monitor.windows.models.comparison import ModelComparison
from monitor.windows.tallies.spans import AgeTallies, Group, Part, SpanTallies
from monitor.windows.views import Measured, Request
from monitor.wording import moment

_SILENCE_UNKNOWN = Reason(
    "unlabelled_unknown", "with `unlabelled: unknown`, silence does not tell how much fraud is still to come"
)


class Windows:
    def __init__(self, ledger: Reader) -> None:
        self._config = config = ledger.config
        self._rules, self._notes = config.rules, ledger.notes
        self._background = Background(ledger)
        self._tallies = cache(lambda window, mature, segment: SpanTallies(ledger, segment))
        self._ages = cache(lambda segment: AgeTallies(ledger, segment))

    def totals(self, now: int, score_baselines: Mapping[str, Tally]) -> list[WindowFigures]:
        request = Request(self._rules, ALL_KEYS, self._config.scores.thresholds, plot=True)
        return self._entries(self._background.at(now), None, request, score_baselines)

    def segments(self, now: int) -> list[WindowFigures]:
        present, request = self._background.at(now), Request(self._rules, MAIN_KEYS)
        return [
            entry for name in self._config.segments for entry in self._entries(present, name, request, {})
        ]

    def figure(
        self,
        now: int,
        key: str,
        window: Duration,
        view: str,
        model: str,
        segment: Mapping[str, str] | None = None,
        score_baseline: Tally | None = None,
    ) -> Estimate | Reason:
        """One figure, as `totals` or `segments` would give it. It is cheapest when asked in time order."""
        name, value = next(iter(segment.items())) if segment else (None, "")
        group, present = (model, value) if name else (model,), self._background.at(now)
        request = Request(self._rules, (key,))
        if group not in self._parts(now, window, view, name):
            return self._empty(present, view, model)
        figures = self._measured(
            present, window, view, name, group, request, score_baseline, only=group
        ).figures
        return figures.metrics.get(key) or figures.withheld[key]

    def feeds(self, now: int) -> Sequence[FeedHealth]:
        return self._background.at(now).coverage.feeds

    def delays(self, now: int) -> list[DelaySummary]:
        """Of the models that have recent transactions, where their delay curve is learned."""
        models = [model for (model,) in self._parts(now, max(self._config.windows), "observed", None)]
        return self._background.at(now).lessons.delays(models)

    def comparisons(self, now: int) -> list[ModelComparison]:
        return self._background.comparisons(now)

    def _entries(
        self, present: Moment, segment: str | None, request: Request, baselines: Mapping[str, Tally]
    ) -> list[WindowFigures]:
        places = [(window, view) for window in self._config.windows for view in VIEWS]
        held = {place: self._parts(present.now, *place, segment) for place in places}
        everyone = sorted({group for parts in held.values() for group in parts})
        entries = []
        for (window, view), parts in held.items():
            for group in self._listed(parts, everyone or ([] if segment else [("default",)])):
                model, where = group[0], {segment: group[1]} if segment else {}
                if group in parts:
                    rows = round(parts[group].tally.rows.sum())
                    measured = self._measured(
                        present, window, view, segment, group, request, baselines.get(model)
                    )
                else:
                    rows, measured = 0, request.absent(self._empty(present, view, model))
                entries.append(WindowFigures(window.text, view, model, where, rows, *measured))
        return entries

    def _listed(self, parts: Mapping[Group, Part], everyone: Sequence[Group]) -> list[Group]:
        """Adds the groups that only other windows hold, within the caps, unless they may be in OTHER here."""
        listed = set(parts)
        if not any(OTHER in group for group in parts):
            names = [
                {group[column] for group in parts} for column in range(len(everyone[0]) if everyone else 0)
            ]
            caps = (self._config.limits.models, self._config.limits.segment_values)
            for group in everyone:
                if all(
                    len(named | {name}) <= cap for named, name, cap in zip(names, group, caps, strict=False)
                ):
                    listed.add(group)
                    for named, name in zip(names, group, strict=True):
                        named.add(name)
        return sorted(listed)

    def _span(self, now: int, window: int, view: str) -> Span:
        end = now - self._config.labels.maturity if view == "mature" else now
        return Span(end - window, end, now)

    def _parts(self, now: int, window: int, view: str, segment: str | None) -> dict[Group, Part]:
        return self._tallies(window, view == "mature", segment).over(self._span(now, window, view))

    def _empty(self, present: Moment, view: str, model: str) -> Reason:
        maturity, known = self._config.labels.maturity, present.lineage.models.get(model)
        if view != "mature":
            return reasons.NO_TRANSACTIONS
        if known is None:  # in its first hour
            recent = (model,) in self._parts(present.now, max(self._config.windows), "observed", None)
            ready = f"by {moment(present.now + maturity)}" if recent else None
        else:
            ready = f"at {moment(known.first + maturity)}" if known.first + maturity > present.now else None
        if ready is None:
            return reasons.NO_TRANSACTIONS
        text = f"no transaction is {maturity.text} old yet; the first will be {ready}"
        return Reason(reasons.NOT_MATURE, text)

    def _measured(
        self,
        present: Moment,
        window: int,
        view: str,
        segment: str | None,
        group: Group,
        request: Request,
        baseline: Tally | None,
        only: Group | None = None,
    ) -> Measured:
        expired = self._notes.expired_through
        if max(self._span(present.now, window, view).start, present.lineage.first - 1) < expired:
            whole = moment(present.now + expired - self._span(present.now, window, view).start)
            text = f"part of the window expired under an earlier, shorter retention; it is whole at {whole}"
            return request.absent(Reason("expired", text))
        part = self._parts(present.now, window, view, segment)[group]
        scores = part.recall("scores", (request, baseline), lambda: request.of_scores(part.tally, baseline))
        if not LABEL_KEYS.intersection(request.keys):
            return scores
        withheld = self._doubts(present, window, view, group[0])
        reported = self._reported(present, window, segment, group) if view == "nowcast" else None

        def outcomes() -> Measured:
            estimated, exact = Estimated(part.tally), None
            if view == "label_free":
                calibration = present.lessons.calibration(
                    *((group[0], segment, group[1]) if segment else group)
                )
                estimated = (
                    Estimated(part.tally, dict.fromkeys(LABEL_KEYS, calibration))
                    if isinstance(calibration, Reason)
                    else calibration.label_free(part.tally, present.lessons.wobble(group[0], window))
                )
            elif reported is not None:
                estimated = nowcast(part.tally, reported)
            elif request.ranks and "auc" not in withheld:
                self._tallies(window, view == "mature", segment).make_exact(self._rules, only)
                exact = part.exact
            return request.of_outcomes(estimated.without(withheld), present.lessons.clumping(group[0]), exact)

        grounds = (request, present.lessons, withheld, reported)
        return request.joined(scores, part.recall(view, grounds, outcomes))

    def _doubts(self, present: Moment, window: int, view: str, model: str) -> dict[str, Reason]:
        """The figures that labels which could not come would make wrong."""
        if view == "nowcast" and not self._rules.silence_is_legit:
            return dict.fromkeys(LABEL_KEYS, _SILENCE_UNKNOWN)
        if view != "label_free" and (gap := present.hiding(self._span(present.now, window, view))):
            return dict.fromkeys(LABEL_KEYS, gap_reason(gap))
        if self._blocks(present, window, view, model):
            return dict.fromkeys(BLINDED_KEYS, UNDECLARED_BLOCKING)
        # The live model's declines are on both sides of its threshold.
        if present.lineage.role(model) == "shadow":
            live = (name for name, its in present.lineage.models.items() if its.role == "live")
            if any(self._blocks(present, window, view, name) for name in live):
                return dict.fromkeys(LABEL_KEYS, UNDECLARED_BLOCKING)
        return {}

    def _blocks(self, present: Moment, window: int, view: str, model: str) -> bool:
        if view == "label_free":
            return present.lessons.learned_blind(model)
        if (part := self._parts(present.now, window, view, None).get((model,))) is None:
            return False
        suspected = not present.lessons.blockers.isdisjoint(present.lineage.line(model))
        silence = self._rules.silence_is_legit
        return part.recall(
            "blocks", (suspected,), lambda: blocks_undeclared(part.tally, silence, suspected=suspected)
        )

    def _reported(
        self, present: Moment, window: int, segment: str | None, group: Group
    ) -> dict[bool, Reported | Reason]:
        reported: dict[bool, Reported | Reason] = {}
        for flagged in (True, False):
            reporting = present.lessons.reporting(group[0], flagged)
            if isinstance(reporting, Reason):
                reported[flagged] = reporting
            else:
                ages = self._ages(segment).ages(present.now, window, group, flagged)
                reported[flagged] = reporting.reported(present.now, ages)
        return reported

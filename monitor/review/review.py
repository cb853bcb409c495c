"""One review: all that its page, its CSV and its JSON say. It holds nothing of the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.ledger.reader import Reader
from monitor.metrics.figures import Figures
from monitor.review.advice import Advice, Bounds
from monitor.review.basis import Basis, choose_basis, choose_model, deployed_now
from monitor.review.ladder import Deployed, Ladder
from monitor.review.models import ModelRow, any_blocks_undeclared, side_by_side
from monitor.review.sections import (
    Band,
    Candidate,
    ChangeEffect,
    Segment,
    candidates,
    change_effect,
    score_bands,
    worst_segments,
)
from monitor.review.study import study
from monitor.snapshot import Snapshot
from monitor.times import DAWN, HOUR, WEEK, iso
from monitor.windows.blocking import UNDECLARED_BLOCKING
from monitor.windows.feeds.coverage import FeedHealth, Feeds
from monitor.windows.figures import WindowFigures
from monitor.windows.models.comparison import ModelComparison, compare_models
from monitor.windows.models.lineage import Change, lineage_at
from monitor.windows.weeks import Weeks


@dataclass(frozen=True)
class Findings:
    """What the mature weeks show."""

    basis: Basis
    ladder: Ladder
    bounds: Bounds
    figures: Figures
    undeclared_blocking: bool
    candidates: Sequence[Candidate]
    bands: Sequence[Band]
    segments: Sequence[Segment]
    models: Sequence[ModelRow]
    comparisons: Sequence[ModelComparison]
    last_change: ChangeEffect | None

    @property
    def transactions(self) -> int:
        return int(self.ladder.tally.rows.sum())

    @property
    def frauds(self) -> int:
        return int(self.ladder.tally.rows @ self.ladder.tally.fraud)


@dataclass(frozen=True)
class Review:
    config: Config
    snapshot: Snapshot
    as_of: int
    model: str
    deployed: Deployed
    feeds: Sequence[FeedHealth]
    advice: Advice = field(default_factory=lambda: Advice("insufficient_evidence", "no_basis"))
    findings: Findings | None = None
    why_no_findings: str = ""

    @property
    def nowcast(self) -> WindowFigures | None:
        """Of the window that is nearest to a week."""
        wanted = (min(self.config.windows, key=lambda window: abs(window - WEEK)).text, "nowcast", self.model)
        totals = (entry for entry in self.snapshot.windows if not entry.segment)
        return next((entry for entry in totals if (entry.window, entry.view, entry.model) == wanted), None)

    @property
    def last_change(self) -> Change | None:
        return self.snapshot.lineage.last_change(self.model)

    def note_on(self, candidate: Candidate) -> str:
        advised = self.advice.advised if self.advice.verdict != "hold" else None
        if advised and candidate.threshold == advised.threshold:
            return "advised"
        if candidate.threshold == self.deployed.threshold and self.deployed.sole:
            return "today"
        return "" if candidate.within_limits else "over limit"

    def as_json(self) -> dict[str, Any]:
        advised, found = self.advice.advised, self.findings
        saving = advised.weekly_saving if advised else None
        head = {
            "verdict": self.advice.verdict,
            "deployed_threshold": self.deployed.threshold,
            "recommended_threshold": advised.threshold if advised else None,
            "weekly_saving": saving._asdict() if saving else None,
            "ground": self.advice.ground,
            "model": self.model,
            "as_of": iso(self.as_of),
        }
        if found is None:
            return head
        dates = {"start": iso(found.basis.first), "end": iso(found.basis.last)}
        return {
            **head,
            "basis": {**dates, "transactions": found.transactions, "frauds": found.frauds},
            **found.figures.as_json(),
            "candidates": [candidate.as_json() for candidate in found.candidates],
        }


def review(reader: Reader, snapshot: Snapshot, model: str | None = None, until: int | None = None) -> Review:
    """By default it is of the live model with the most traffic, as of the snapshot."""
    if until is not None and snapshot.as_of is not None and until < snapshot.as_of:
        snapshot = _rewound(reader, snapshot, until)
    now, lineage = snapshot.as_of, snapshot.lineage
    if now is None or not len(hours := reader.deployments(DAWN, now + HOUR - 1)):
        rejected = snapshot.counts.get("rejected_scores")
        raise UserError(
            f"There is nothing to review: all {rejected:,} scores were rejected. `replay` says why."
            if rejected and not snapshot.counts["scores"]
            else "There is nothing to review: no transaction has been read up to that time."
        )
    model = choose_model(hours, lineage, model)
    deployed, coverage = deployed_now(hours, lineage, model), Feeds(reader).coverage(now)
    bare = Review(reader.config, snapshot, now, model, deployed, coverage.feeds)
    basis = choose_basis(reader, hours, model, coverage)
    if isinstance(basis, str):
        return replace(bare, why_no_findings=basis)

    if deployed.shadow and any_blocks_undeclared(reader, basis.span):
        return replace(bare, why_no_findings=f"A shadow model cannot be judged: {UNDECLARED_BLOCKING.text}.")

    studied = study(reader, model, basis, deployed)
    evidence, advice, figures = studied.evidence, studied.advice, studied.figures()
    moves = [move.threshold for move in (advice.advised, advice.runner_up) if move]
    offered = candidates(studied.ladder, [deployed.threshold, *moves], basis.weekly, studied.bounds.allowed)
    change = lineage.last_change(model)
    findings = Findings(
        basis=basis,
        ladder=studied.ladder,
        bounds=studied.bounds,
        figures=figures,
        undeclared_blocking=evidence.undeclared_blocking,
        candidates=offered,
        bands=score_bands(studied.binned, evidence.rules),
        segments=worst_segments(evidence, figures, tuple(each.threshold for each in offered)),
        models=side_by_side(evidence, lineage),
        comparisons=compare_models(reader, basis.span, lineage, coverage),
        last_change=change_effect(evidence, change) if change and change.kind == "threshold" else None,
    )
    return replace(bare, advice=advice, findings=findings)


def _rewound(reader: Reader, snapshot: Snapshot, until: int) -> Snapshot:
    """What a review needs of the snapshot, as it stood earlier. Counts and estimates cannot be wound back."""
    alerts = [
        replace(alert, resolved_at=None) if (alert.resolved_at or DAWN) > until else alert
        for alert in snapshot.alerts
        if alert.started_at <= until
    ]
    weeks, lineage = Weeks(reader).latest(until), lineage_at(reader, until)
    return Snapshot(as_of=until, counts={}, alerts=alerts, weeks=weeks, lineage=lineage)

"""Models that score the same transactions, compared on them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from monitor.events.schema import Label
from monitor.ledger.cells import OTHER, Grouping, Span, as_tally, split
from monitor.ledger.reader import Reader
from monitor.metrics import reasons
from monitor.metrics.comparison import Comparison, compare
from monitor.metrics.figures import Reason
from monitor.metrics.intervals import clipped
from monitor.metrics.measure import measure
from monitor.metrics.normal import normal_cdf
from monitor.metrics.tally import Tally
from monitor.times import iso
from monitor.windows.blocking import UNDECLARED_BLOCKING, blocks_undeclared
from monitor.windows.estimates.clumping import PERIOD, Clumping, stretched
from monitor.windows.feeds.coverage import Coverage, gap_reason
from monitor.windows.models.lineage import Lineage

_SAMPLE = 200_000  # of the frauds, and of the rest
_TOO_FEW = Reason(reasons.NO_FRAUDS.code, "the transactions that both scored hold fewer than two of a class")


@dataclass(frozen=True)
class ModelComparison:
    model: str
    against: str  # the live model with the most transactions
    start: int
    end: int
    transactions: int  # that both scored; an estimate if `sampled`
    sampled: bool
    result: Comparison | Reason  # `model` is its first

    def as_json(self) -> dict[str, Any]:
        facts = vars(self) | {"start": iso(self.start), "end": iso(self.end)}
        del facts["result"]
        if isinstance(result := self.result, Reason):
            return facts | {"withheld": result.text}
        return facts | {
            "auc": result.first_auc,
            "against_auc": result.second_auc,
            "auc_difference": result.difference._asdict(),
            "p_value": result.p_value,
        }


def compare_models(
    ledger: Reader, span: Span, lineage: Lineage, coverage: Coverage, sample: int = _SAMPLE
) -> list[ModelComparison]:
    """Each model against the main live one, where they share transactions. The rows must still be kept."""
    if len(lineage.models) < 2:
        return []
    names = tuple(name for name, _ in ledger.largest(span, None, ledger.config.limits.models))
    if len(names) < 2:
        return []
    cells = split(ledger.tally(span, Grouping(models=names)), ["model"])
    tallies = {model: as_tally(part) for (model,), part in cells.items() if model != OTHER}
    main = min(names, key=lambda name: lineage.role(name) != "live")
    fraud_step, other_step = (
        max(math.ceil(tallies[main].rows[side].sum() / sample), 1)
        for side in (tallies[main].fraud, ~tallies[main].fraud)
    )
    doubt = _doubt(ledger, span, tallies, main, coverage)
    bursts = ledger.tally(span, Grouping(None, (main,), period=PERIOD, moves_only=True))
    clumps = Clumping.from_cells(bursts.filter(pc.equal(bursts["model"], main))).passed
    found = []
    for model in sorted(set(names) - {main}):
        pairs = ledger.paired(span, main, model, fraud_step, other_step)
        if not len(pairs):
            continue
        label, blocked = pairs["label"].to_numpy(), pairs["blocked"].to_numpy()
        known = (label != Label.NONE) | (~blocked & ledger.config.labels.silence_is_legit)
        second, first, weight = (pairs[name].to_numpy()[known] for name in ("second", "first", "weight"))
        compared = None if doubt else compare(second, first, label[known] == Label.FRAUD, weight)
        result = _allowing_for(clumps, compared) if compared else doubt or _TOO_FEW
        shared, sampled = int(pairs["step"].to_numpy().sum()), max(fraud_step, other_step) > 1
        found.append(ModelComparison(model, main, span.start, span.end, shared, sampled, result))
    return found


def _allowing_for(clumps: float, result: Comparison) -> Comparison:
    """The missed frauds decide an AUC, and those of one card tell hardly more than one of them."""
    if result.z is None:
        return result
    z = result.z / math.sqrt(clumps)
    difference = clipped(stretched(result.difference, clumps), -1.0, 1.0)
    return result._replace(difference=difference, z=z, p_value=2 * normal_cdf(-abs(z)))


def _doubt(
    ledger: Reader, span: Span, tallies: Mapping[str, Tally], main: str, coverage: Coverage
) -> Reason | None:
    rules = ledger.config.rules
    if gap := coverage.hiding(span):
        return gap_reason(gap)
    if any(blocks_undeclared(tally, rules.silence_is_legit) for tally in tallies.values()):
        return UNDECLARED_BLOCKING
    return measure(tallies[main], rules, ["auc"]).withheld.get("auc")

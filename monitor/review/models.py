"""The models side by side, over the dates that the review rests on."""

from dataclasses import dataclass

from monitor.ledger.cells import Grouping, Span, as_tally, split
from monitor.ledger.reader import Reader
from monitor.metrics.figures import Figures
from monitor.metrics.measure import measure
from monitor.review.study import Evidence
from monitor.windows.blocking import UNDECLARED_BLOCKING, blocks_undeclared
from monitor.windows.models.lineage import Lineage
from monitor.windows.weeks import summarised

_KEYS = ("auc", "tpr", "fpr", "tpr_at_fpr", "cost_per_transaction")


@dataclass(frozen=True)
class ModelRow:
    name: str
    role: str
    transactions: int
    figures: Figures


def side_by_side(evidence: Evidence, lineage: Lineage) -> list[ModelRow]:
    """The reviewed model comes first. Empty where it is the only one."""
    reader, span = evidence.reader, evidence.basis.span
    others = [name for name, model in lineage.models.items() if name != evidence.model]
    others.sort(key=lambda name: (lineage.role(name) == "retired", name))
    names = (evidence.model, *others[: reader.config.limits.models - 1])
    if len(names) == 1:
        return []
    parts = split(summarised(reader, span, Grouping(models=names)), ["model"])
    blind, rows = any_blocks_undeclared(reader, span), []
    for name in names:
        role = lineage.role(name)
        if (name,) in parts:
            tally = as_tally(parts[name,])
            figures = measure(tally, evidence.rules, _KEYS)
            if blind:
                figures = Figures(withheld=dict.fromkeys(_KEYS, UNDECLARED_BLOCKING))
            rows.append(ModelRow(name, role, int(tally.rows.sum()), figures))
        elif role != "retired":
            rows.append(ModelRow(name, role, 0, Figures()))
    return rows if len(rows) > 1 else []


def any_blocks_undeclared(reader: Reader, span: Span) -> bool:
    """What one model silently declines has no label for the others either."""
    parts = split(summarised(reader, span, Grouping()), ["model"]).values()
    return any(blocks_undeclared(as_tally(part), reader.config.labels.silence_is_legit) for part in parts)

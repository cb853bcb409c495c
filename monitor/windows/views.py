"""From a view's tally to its entry: every figure, or the reason that it is withheld."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from monitor.metrics.figures import Figures, Reason
from monitor.metrics.measure import CURVE_KEYS, NAMED_THRESHOLD_KEYS, measure
from monitor.metrics.points import curve_points
from monitor.metrics.rules import Rules
from monitor.metrics.tally import Tally
from monitor.metrics.unknown import with_stand_ins
from monitor.windows.estimates.clumping import Clumping
from monitor.windows.estimates.estimated import LABEL_KEYS, Estimated
from monitor.windows.figures import CurvePoint


class Measured(NamedTuple):
    figures: Figures
    thresholds: dict[str, Figures]
    curve: tuple[CurvePoint, ...] = ()


@dataclass(frozen=True)
class Request:
    """Which figures are wanted."""

    rules: Rules
    keys: Sequence[str]
    thresholds: Mapping[str, float] = field(default_factory=dict)
    plot: bool = False

    @property
    def ranks(self) -> bool:
        return any(key in CURVE_KEYS for key in self.keys)

    def absent(self, reason: Reason) -> Measured:
        named = Figures(withheld=dict.fromkeys(NAMED_THRESHOLD_KEYS, reason))
        return Measured(
            Figures(withheld=dict.fromkeys(self.keys, reason)), dict.fromkeys(self.thresholds, named)
        )

    def of_scores(self, tally: Tally, baseline: Tally | None) -> Measured:
        """The figures that need no labels, which are the same in every view of these transactions."""
        keys, named = (
            [key for key in each if key not in LABEL_KEYS] for each in (self.keys, NAMED_THRESHOLD_KEYS)
        )
        return Measured(
            measure(tally, self.rules, keys, baseline),
            {
                name: measure(_flagged_at(tally, at), self.rules, named)
                for name, at in self.thresholds.items()
            },
        )

    def of_outcomes(self, view: Estimated, clumping: Clumping, exact: Tally | None = None) -> Measured:
        """The figures that need labels. Those of the ranking are taken from `exact`, if it is given."""

        def figures(tally: Tally, keys: Sequence[str], withheld: Mapping[str, Reason]) -> Figures:
            open_keys = [key for key in keys if key in LABEL_KEYS and key not in withheld]
            found = measure(tally, self.rules, open_keys) if open_keys else Figures()
            found = view.doubted(clumping.widened(found, tally, self.rules), tally, clumping.flagged)
            return Figures(
                found.metrics, found.withheld | {key: withheld[key] for key in keys if key in withheld}
            )

        tally = with_stand_ins(view.tally)
        ranked = tally if exact is None or exact is view.tally else with_stand_ins(exact)
        if ranked is tally:
            main = figures(tally, self.keys, view.withheld)
        else:
            main = _merged(
                figures(tally, [key for key in self.keys if key not in CURVE_KEYS], view.withheld),
                figures(ranked, [key for key in self.keys if key in CURVE_KEYS], view.withheld),
            )
        # Another threshold has transactions from both sides of the deployed one.
        doubt = next(iter(view.withheld.values()), None)
        blind = dict.fromkeys(LABEL_KEYS, doubt) if doubt else {}
        named = {
            name: figures(_flagged_at(tally, at), NAMED_THRESHOLD_KEYS, blind)
            for name, at in self.thresholds.items()
        }
        points = curve_points(ranked, self.rules) if self.plot and "auc" in main.metrics else []
        return Measured(main, named, tuple(CurvePoint(*point) for point in points))

    def joined(self, scores: Measured, outcomes: Measured) -> Measured:
        named = {
            name: _merged(scores.thresholds[name], outcomes.thresholds[name], NAMED_THRESHOLD_KEYS)
            for name in self.thresholds
        }
        return Measured(_merged(scores.figures, outcomes.figures, self.keys), named, outcomes.curve)


def _flagged_at(tally: Tally, threshold: float) -> Tally:
    heaviest = tally.fraud_units and (max(tally.fraud_units),) * 2
    return replace(tally, flagged=tally.score >= threshold, fraud_units=heaviest)


def _merged(first: Figures, second: Figures, order: Sequence[str] | None = None) -> Figures:
    metrics, withheld = first.metrics | second.metrics, first.withheld | second.withheld
    keys = order or [*metrics, *withheld]
    return Figures(
        {key: metrics[key] for key in keys if key in metrics},
        {key: withheld[key] for key in keys if key in withheld},
    )

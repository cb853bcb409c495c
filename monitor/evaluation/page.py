"""The parts of the weekly review's page that one labelled file supports."""

from dataclasses import replace

import numpy as np

from monitor.evaluation.file import Report
from monitor.evaluation.result import SUGGESTED, Evaluation, verdict
from monitor.metrics.figures import Figures
from monitor.review import plots
from monitor.review.grid import threshold_grid
from monitor.review.html import render
from monitor.review.ladder import Deployed, Ladder
from monitor.review.sections import Candidate, candidates, score_bands
from monitor.windows.blocking import blocks_undeclared


def evaluation_page(report: Report, title: str) -> bytes:
    """Of the file's largest model, with a sentence on each of the others."""
    main, *others = report.evaluations
    deployed, figures = _starting_point(main)
    grid = threshold_grid(deployed.applied(main.tally), [deployed.threshold])
    tally = main.rows.tally(grid)
    if blocks_undeclared(tally, main.rules.silence_is_legit):
        tally = replace(tally, blocked=tally.blocked | tally.flagged)
    ladder = Ladder(tally, main.rules, deployed, grid)
    cheapest = main.figures.metrics.get("optimal_threshold") and grid[int(np.argmin(ladder.cost_changes[0]))]
    wanted = [deployed.threshold, *([] if cheapest is None else [cheapest])]
    start = "today" if main.rows.threshold is not None else SUGGESTED

    def note_on(candidate: Candidate) -> str:
        if candidate.threshold == deployed.threshold and deployed.sole:
            return start
        return "cheapest" if candidate.threshold == cheapest else ""

    bands = score_bands(tally, main.rules)
    return render(
        "evaluation.html",
        package="monitor.evaluation",
        title=title,
        main=main,
        others=others,
        figures=figures,
        notes=[*main.warnings, *report.notes],
        comparisons=[
            verdict(each.comparison, *each.compared) for each in report.evaluations if each.comparison
        ],
        candidates=candidates(ladder, wanted, 1.0, np.ones(len(grid), np.bool_)),
        note_on=note_on,
        bands=bands,
        data={
            "explorer": plots.explorer(ladder, figures) | {"start": start},
            "calibration": plots.calibration(bands, main.rules.probabilities),
        },
    )


def _starting_point(main: Evaluation) -> tuple[Deployed, Figures]:
    """The threshold that the others are held against, and the figures at it."""
    if main.threshold is not None:
        return Deployed(main.threshold), main.figures
    if main.rows.threshold is not None:
        values, counts = np.unique(main.rows.threshold, return_counts=True)
        return Deployed(float(values[counts.argmax()]), sole=False), main.figures
    threshold, at_it = main.thresholds.get(SUGGESTED, (float(main.rows.score.max()), Figures()))
    withheld = {key: why for key, why in main.figures.withheld.items() if key not in at_it.metrics}
    return Deployed(threshold), Figures(main.figures.metrics | at_it.metrics, withheld | at_it.withheld)

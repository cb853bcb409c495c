"""`fraud-monitor evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from monitor.cli.options import AsJson, write_output

if TYPE_CHECKING:
    from monitor.evaluation.file import Report


def evaluate(
    file: Annotated[Path, Argument(help="CSV, JSON Lines or Parquet, with a score and a label in each row.")],
    score: Annotated[
        str | None, Option(metavar="COL", help="Higher is more suspect.", show_default="score")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COL", help="True for fraud.", show_default="is_fraud")
    ] = None,
    amount: Annotated[
        str | None, Option(metavar="COL", help="For money figures.", show_default="amount")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="T", help="Flag from this score up.", show_default="the file's, or the config's"),
    ] = None,
    max_fpr: Annotated[
        float | None,
        Option(metavar="F", help="For partial AUC and recall at a set FPR.", show_default="0.01"),
    ] = None,
    compare: Annotated[
        str | None, Option(metavar="COL", help="Another model's score: test whether its AUC differs.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="Only this model's rows.", show_default="each model apart")
    ] = None,
    config: Annotated[
        Path | None, Option("--config", "-c", metavar="CONFIG", help="For costs, fields and label values.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write an HTML page with curves and a slider."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give exact figures for one labelled file. It needs no config, ids or timestamps."""
    from monitor.evaluation.file import Request, evaluate_file

    report = evaluate_file(Request(file, config, score, label, amount, compare, model, threshold, max_fpr))
    if output:
        from monitor.evaluation.page import evaluation_page

        write_output(output, evaluation_page(report, file.name))
    if as_json:
        print(json.dumps(report.as_json(), indent=2, allow_nan=False))
    else:
        _print(report)


def _print(report: "Report") -> None:
    from monitor.cli.figure_table import figure_table
    from monitor.cli.terminal import terminal
    from monitor.evaluation.result import verdict
    from monitor.metrics.catalogue import score_text
    from monitor.wording import percent

    console = terminal()
    for result in report.evaluations:
        model = f"Model {result.model}: " if len(report.evaluations) > 1 else ""
        console.print(model + result.summary, style="bold", soft_wrap=True)
        for warning in result.warnings:
            console.print(warning, style="yellow")
        if result.comparison:
            console.print(verdict(result.comparison, *result.compared))
        frauds = round(result.tally.rows[result.tally.fraud].sum())
        console.print(
            f"\n{result.transactions:,} transactions, {frauds:,} labelled fraud. "
            f"The set FPR is {percent(result.rules.max_fpr)}.\n"
        )
        console.print(figure_table(result.figures), "")
        for name, (value, figures) in result.thresholds.items():
            console.print(f"At the {name} threshold, {score_text(value)}", style="bold")
            console.print(figure_table(figures), "")
    for note in report.notes:
        console.print(note, style="yellow")

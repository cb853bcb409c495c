"""One set of figures, for the terminal."""

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.figures import Figures


def figure_table(figures: Figures) -> Group:
    """The figures that are there, and under them those that are not, gathered by their reason."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("Figure", overflow="fold")
    table.add_column("Value", justify="right", overflow="fold")
    table.add_column("95% interval", style="dim", overflow="fold")
    absent: dict[str, list[str]] = {}
    for key, figure in CATALOGUE.items():
        if estimate := figures.metrics.get(key):
            table.add_row(figure.title, figure.format(estimate.value), figure.format_interval(estimate))
        elif reason := figures.withheld.get(key):
            absent.setdefault(reason.text, []).append(figure.title)
    lines = [Text(f"{', '.join(titles)}: {reason}.", "dim") for reason, titles in absent.items()]
    heading = [Text("\nWithheld", "bold")] if lines else []
    return Group(*([table] if table.rows else []), *heading, *lines)

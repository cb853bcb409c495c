"""The console and the tables that every command prints with."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table

from monitor.metrics.catalogue import CATALOGUE
from monitor.metrics.figures import Figures


def terminal() -> Console:
    """Users' text is never read as markup, and a pipe gets whole lines."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    return console


def table(title: str, first: str, *headers: str) -> Table:
    made = Table(
        title=title,
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    made.add_column(first, overflow="fold")
    for header in headers:
        made.add_column(header, justify="right", overflow="fold")
    return made


def cells(figures: Figures, keys: Iterable[str]) -> list[str]:
    return [
        CATALOGUE[key].format(figures.metrics[key].value) if key in figures.metrics else "-" for key in keys
    ]

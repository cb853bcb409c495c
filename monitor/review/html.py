"""What every page is made with: templates that escape all text, and the styles and scripts that go inside."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from monitor import wording
from monitor.alerts.catalogue import ALERTS
from monitor.config.base import Duration
from monitor.events.reasons import REASONS
from monitor.ledger.cells import MISSING, OTHER
from monitor.metrics.catalogue import CATALOGUE, score_text
from monitor.review.words import day, days
from monitor.times import DAY
from monitor.windows.feeds.coverage import gap_reason
from monitor.wording import about

# For readers who are not statisticians. The catalogue's titles serve for the rest.
_PLAIN_TITLES = {
    "tpr": "Fraud caught",
    "fpr": "Honest customers flagged",
    "precision": "Flags that are fraud",
    "flag_rate": "Transactions flagged",
    "approved_fraud_rate": "Fraud among approved",
    "amount_recall": "Fraud money caught",
}
_RESERVED_NAMES = {OTHER: "(all others)", MISSING: "(none)"}


def render(template: str, package: str = "monitor.review", **context: Any) -> bytes:
    """A template of another package can use this one's."""
    return _environment(package).get_template(template).render(context).encode()


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("monitor.review")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "about": about,
        "date": wording.date,
        "day": day,
        "window": _window,
        "duration": wording.duration,
        "moment": wording.moment,
        "percent": wording.percent,
        "quantity": wording.quantity,
        "score": score_text,
        "signed": _signed,
        "figure_text": _figure_text,
        "prose": _prose,
        "title_of": lambda key: _PLAIN_TITLES.get(key, CATALOGUE[key].title),
        "shown_name": lambda name: _RESERVED_NAMES.get(name, name),
        "view_name": lambda view: view.replace("_", "-").capitalize(),
        "gap_text": lambda gap: gap_reason(gap).text,
    }
    environment.globals |= {
        "catalogue": CATALOGUE,
        "alert_types": ALERTS,
        "reasons": REASONS,
        "days": days,
        "DAY": DAY,
        "inline": _inline,
    }
    return environment


def _inline(package: str, path: str) -> Markup:
    return Markup(files(package).joinpath(path).read_text(encoding="utf-8"))


def _window(spelled: str) -> str:
    return wording.duration(Duration(spelled))


def _figure_text(value: float, key: str) -> str:
    figure = CATALOGUE[key]
    return figure.format(round(value) if figure.unit == "count" and value >= 1 else value)


def _signed(change: float) -> str:
    size = wording.quantity(round(abs(change)) if abs(change) >= 1 else round(abs(change), 1))
    return size if size == "0" else ("+" if change > 0 else "\N{MINUS SIGN}") + size


def _prose(text: str) -> Markup:
    """A message as a sentence, with the settings that it names between backticks set as code."""
    parts = (text[:1].upper() + text[1:]).split("`")
    return Markup("").join(
        Markup("<code>{}</code>").format(part) if index % 2 else escape(part)
        for index, part in enumerate(parts)
    )

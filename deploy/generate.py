"""Writes the rules, inhibitions, dashboards and metrics reference: `python -m deploy.generate`."""

from pathlib import Path

import yaml

from deploy.reference import metric_tables
from deploy.rules import inhibitions, rule_groups
from grafana.boards import dashboards

ROOT = Path(__file__).parent.parent
_MARK = "From here on, written by `python -m deploy.generate`."


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag, value, style=None):
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def generated():
    """The text of each file, by its path."""
    endings = {
        "deploy/prometheus/rules.yml": _yaml(rule_groups()),
        "deploy/alertmanager/alertmanager.yml": _yaml({"inhibit_rules": inhibitions()}),
        "docs/metrics.md": metric_tables(),
    }
    files = {ROOT / name: _through_mark(ROOT / name) + ending for name, ending in endings.items()}
    return files | {ROOT / "grafana/dashboards" / f"{uid}.json": text for uid, text in dashboards().items()}


def _through_mark(path):
    text = path.read_text(encoding="utf-8")
    return text[: text.index("\n", text.index(_MARK)) + 1]


def _yaml(value):
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=10_000)


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")

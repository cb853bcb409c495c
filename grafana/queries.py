"""PromQL for the panels. All of it aggregates `instance` away, so a restart does not split a line."""

MODEL = {"model": "$model"}
ALL_TRAFFIC = {**MODEL, "window": "$window", "view": "$view", "segment": "all"}
CHOSEN = {**ALL_TRAFFIC, "segment": "$segment"}


def select(metric, *conditions, **labels):
    equal = (f'{label}="{value}"' for label, value in {"job": "$job", **labels}.items())
    return f"{metric}{{{', '.join((*equal, *conditions))}}}"


def now(metric, *conditions, by="", **labels):
    """Nothing where the figure is withheld: never its last value."""
    return f"max by ({by}) ({select(metric, *conditions, **labels)})"


def history(metric, *conditions, by="", **labels):
    """Backfilled samples are hours apart, and a bare selector would find only those just before a step."""
    return f"max by ({by}) (last_over_time({select(metric, *conditions, **labels)}[$__interval]))"


def per_second(metric, by=""):
    return f"sum by ({by}) (rate({select(metric)}[$__rate_interval]))"


def labelled(query, label, value):
    return f'label_replace({query}, "{label}", "{value}", "", "")'


def either(*queries):
    return f"({' or '.join(queries)})"


def by_label(label, queries):
    """Several queries as one, told apart by a new label."""
    return either(*(labelled(query, label, name) for name, query in queries.items()))

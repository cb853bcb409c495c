"""From a file and the command's options to an evaluation of each model in it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.load import checked, read_settings
from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.evaluation.result import Evaluation, evaluate_rows
from monitor.evaluation.rows import Rival, rows_of
from monitor.events.outcomes import DEFAULT_MODEL
from monitor.metrics.measure import ALL_KEYS
from monitor.metrics.rules import Rules
from monitor.sources.files.labelled import read_labelled

_MOST_MODELS = 20


@dataclass(frozen=True)
class Request:
    """The command's options; None where one was left out."""

    path: Path
    config: Path | None = None
    score: str | None = None
    label: str | None = None
    amount: str | None = None
    compare: str | None = None
    model: str | None = None
    threshold: float | None = None
    max_fpr: float | None = None


@dataclass(frozen=True)
class Report:
    evaluations: list[Evaluation]  # one for each model, the largest first
    rejected: dict[str, int]
    notes: list[str]  # on the file as a whole

    def as_json(self) -> dict[str, Any]:
        models = [evaluation.as_json() for evaluation in self.evaluations]
        several = {
            "transactions": sum(evaluation.transactions for evaluation in self.evaluations),
            "metrics": {},
            "withheld": dict.fromkeys(
                ALL_KEYS, "the file holds several models; see `models`, or give --model"
            ),
            "models": models,
        }
        return {
            **(models[0] if len(models) == 1 else several),
            "rejected": self.rejected,
            "notes": self.notes,
        }


def evaluate_file(request: Request) -> Report:
    if request.threshold is not None and not math.isfinite(request.threshold):
        raise UserError("--threshold must be a number on the scale of the scores.")
    if request.max_fpr is not None and not 0 < request.max_fpr <= 1:
        raise UserError("--max-fpr is a share above 0 and at most 1: write 1% as 0.01.")
    config = _config(request.config)
    rules = replace(config.rules, max_fpr=request.max_fpr or config.figures.max_fpr)
    labelled = read_labelled(
        request.path,
        score=request.score,
        label=request.label,
        amount=request.amount,
        rival=request.compare,
        config=config,
        threshold=request.threshold,
    )
    tables = _by_model(labelled.table, request.model)
    evaluations = [
        evaluate_rows(
            model,
            rows_of(table, config, request.threshold),
            rules,
            config.scores.thresholds,
            _rival(model, tables, request),
        )
        for model, table in tables.items()
    ]
    if request.compare and not any(evaluation.comparison for evaluation in evaluations):
        why = evaluations[0].figures.withheld.get("auc")
        cause = why.text if why else "it needs two frauds and two legitimate transactions"
        raise UserError(f"The AUCs cannot be compared: {cause}. Leave out --compare.")
    return Report(evaluations, labelled.rejects, _notes(evaluations, labelled.rejects, rules))


def _config(path: Path | None) -> Config:
    """One file has no use for a maturity or a score range, so its config need not give them."""
    settings = read_settings(path) if path else {}
    for section, unneeded in (("labels", {"maturity": "1s"}), ("scores", {"range": None})):
        if isinstance(written := settings.get(section, {}), dict):
            settings[section] = unneeded | written
    return checked(Config, settings, path or Path())


def _by_model(table: pa.Table, chosen: str | None) -> dict[str, pa.Table]:
    sizes = {DEFAULT_MODEL: len(table)}
    if "model" in table.column_names:
        counted = pc.value_counts(table["model"])
        sizes = dict(zip(*(part.to_pylist() for part in counted.flatten()), strict=True))
    listed = ", ".join(sorted(sizes)[:_MOST_MODELS])
    if chosen is not None and chosen not in sizes:
        raise UserError(f"The file has no model `{chosen}`. Give --model one of these: {listed}.")
    if chosen is None and len(sizes) > _MOST_MODELS:
        raise UserError(f"The file holds {len(sizes):,} models. Choose one with --model, such as: {listed}.")
    return {
        model: table if len(sizes) == 1 else table.filter(pc.equal(table["model"], model))
        for model in sorted(sizes, key=lambda model: (-sizes[model], model))
        if chosen in (None, model)
    }


def _rival(model: str, tables: dict[str, pa.Table], request: Request) -> Rival | None:
    """The column to compare with, or else the largest model's scores of the same transactions."""
    table, (largest, theirs) = tables[model], next(iter(tables.items()))
    if request.compare:
        return Rival((request.score or "score", request.compare), table["rival"].to_numpy())
    if model == largest or "id" not in table.column_names:
        return None
    if any(pc.count_distinct(each["id"]).as_py() < len(each) for each in (table, theirs)):
        return None  # a repeated or missing id leaves the pairs in doubt
    return Rival((model, largest), theirs["score"].take(pc.index_in(table["id"], theirs["id"])).to_numpy())


def _notes(evaluations: list[Evaluation], rejected: dict[str, int], rules: Rules) -> list[str]:
    notes = []
    if rejected:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in rejected.items())
        notes.append(f"Rows that could not be read are left out: {counts}.")
    tallies = [evaluation.tally for evaluation in evaluations]
    if silent := sum(np.sum(each.rows, where=~(each.fraud | each.legit | each.blocked)) for each in tallies):
        treatment = "count as legitimate" if rules.silence_is_legit else "are left out"
        notes.append(f"Rows with no label ({silent:,.0f}) {treatment}, by the setting labels.unlabelled.")
    return notes

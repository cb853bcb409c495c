"""The fields of a score that figures are made from: all but its id, time and segments."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats
from monitor.config.events import Scores
from monitor.events.fields import Fields
from monitor.events.numbers import numbers
from monitor.events.reasons import Faults
from monitor.events.words import blocked_flags, names

NUMERIC_FIELDS = ("score", "amount", "threshold", "propensity")
DEFAULT_MODEL = "default"
_LARGEST_AMOUNT = 1e12
_LEAST_PROPENSITY = 1e-6


def score_columns(fields: Fields, scores: Scores, marks: Mapping[str, str], faults: Faults) -> Fields:
    """Typed columns for the fields that are there. `marks` has the decimal mark of each, where known.

    An optional field may be blank. One that is there and makes no sense rejects the event, since
    guessing it would bend the figures unseen.
    """
    low, high = scores.bounds

    def read(name: str) -> Floats:
        percent = name == "propensity" or (name != "amount" and not 1 < high < np.inf)
        return numbers(fields[name], scores.decimal_mark or marks.get(name), percent=percent)

    if "score" not in fields:
        fields = {**fields, "score": pa.nulls(len(faults.codes), pa.float64())}
    score = read("score")
    if not (finite := np.isfinite(score)).all():
        faults.add("missing_score", fields["score"].is_null().to_numpy(False))
        faults.add("bad_score", ~finite)
    faults.add("score_out_of_range", (score < low) | (score > high))
    found = {}
    threshold: Floats | float | None = scores.threshold
    if "threshold" in fields:
        threshold = read("threshold")
        faults.add("bad_threshold", np.isinf(threshold) | (threshold < low) | (threshold > high))
        if scores.threshold is not None:
            threshold = np.where(np.isnan(threshold), scores.threshold, threshold)
        found["threshold"] = _nullable(threshold)
    if fields["score"].type == pa.float32() and threshold is not None:
        # A single-precision 0.42 is a shade under 0.42, yet was flagged at that threshold.
        with np.errstate(over="ignore"):
            score = np.where(score == np.asarray(threshold, np.float32), threshold, score)
    found["score"] = pa.array(score)
    if "amount" in fields:
        amount = read("amount")
        faults.add("bad_amount", np.abs(amount) > _LARGEST_AMOUNT / scores.amount_scale)
        amount = amount.clip(0, _LARGEST_AMOUNT / scores.amount_scale)
        # Dividing by 100 gives the nearest number to the decimal; multiplying by 0.01 does not.
        found["amount"] = _nullable(
            amount if scores.amount_scale == 1 else amount / (1 / scores.amount_scale)
        )
    if "currency" in fields:
        found["currency"] = names(fields["currency"], "bad_currency", faults, upper=True)
    if "model" in fields:
        found["model"] = with_default_model(names(fields["model"], "bad_model", faults))
    blocked = np.zeros(len(score), bool)
    if "blocked" in fields:
        blocked = blocked_flags(fields["blocked"], faults)
        found["blocked"] = pa.array(blocked)
    if "propensity" in fields:
        chance = read("propensity")
        overweight = (chance > 0) & (chance < _LEAST_PROPENSITY) & ~blocked
        faults.add("bad_propensity", (chance < 0) | (chance > 1) | overweight)
        found["propensity"] = pa.array(chance, mask=~(chance > 0))
    return found


def with_default_model(models: pa.DictionaryArray) -> pa.DictionaryArray:
    return (
        models.dictionary_decode().fill_null(DEFAULT_MODEL).dictionary_encode()
        if models.null_count
        else models
    )


def _nullable(values: Floats) -> pa.Array:
    missing = np.isnan(values)
    return pa.array(values, mask=missing if missing.any() else None)

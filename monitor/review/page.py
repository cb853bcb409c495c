"""The review as one self-contained HTML page, or as its CSV or JSON."""

import json
from base64 import b64encode
from typing import Literal

from monitor.metrics.intervals import limits
from monitor.review import plots, words
from monitor.review.html import render
from monitor.review.review import Review
from monitor.review.spreadsheet import candidates_csv
from monitor.times import WEEK
from monitor.windows.weeks import Week

Format = Literal["html", "csv", "json"]

_ALERTS_SINCE = 8 * WEEK


def written(review: Review, form: Format) -> bytes:
    if form == "csv":
        return candidates_csv(review)
    if form == "json":
        said = {
            "headline": words.headline(review),
            "sentence": words.sentence(review),
            "notes": words.notes(review),
        }
        return json.dumps(review.as_json() | said, indent=2, allow_nan=False).encode()
    return _review_page(review)


def _review_page(review: Review) -> bytes:
    found, advice, snapshot = review.findings, review.advice, review.snapshot
    weeks = plots.recent_weeks(snapshot.weeks, review.model)
    data = {"drift": plots.drift(weeks)}
    if found:
        advised = advice.advised.threshold if advice.advised and advice.verdict != "hold" else None
        data["explorer"] = plots.explorer(found.ladder, found.figures, found.basis.weekly, advised)
        data["calibration"] = plots.calibration(found.bands, found.ladder.rules.probabilities)
    return render(
        "review.html",
        review=review,
        found=found,
        headline=words.headline(review),
        sentence=words.sentence(review),
        notes=words.notes(review),
        limits=words.limits_text(review),
        weeks=weeks,
        weeks_adrift=[week for week in weeks if _adrift(week)],
        alerts=[
            alert
            for alert in snapshot.alerts
            if alert.resolved_at is None or alert.resolved_at > review.as_of - _ALERTS_SINCE
        ],
        csv=b64encode(candidates_csv(review)).decode(),
        data=data,
    )


def _adrift(week: Week) -> bool:
    if week.gap_cost is None:
        return False
    low, high = limits(week.figures.metrics["optimal_threshold"])
    return week.gap_cost.value > 0 and not low <= week.deployed_threshold <= high

"""Whether a feed's labels name the transactions that the scores name."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.events.arrow import as_text, filled
from monitor.sources.check.finding import Finding
from monitor.sources.check.sample import Sample


def check_ids(subject: str, scores: Sample, labels: Sample, maturity: int) -> Finding:
    known = labels.column("id_high")
    matched = int(filled(pc.is_in(known, scores.column("id_high").combine_chunks()), False).sum())
    first_score, label_times = filled(scores.column("time"), 0).min(), filled(labels.column("time"), 0)
    # A label this late cannot be for a transaction from before the topic's first.
    should_match = int((label_times > first_score + maturity).sum()) if scores.whole else 0
    told = f"{matched:,} of {len(known):,} sampled labels match a sampled score"
    mend = "Point fields.transaction_id of both at the same id."
    if matched:
        if matched < should_match / 2:
            return Finding("warning", subject, f"only {told}. Does the feed cover other traffic too?")
        return Finding("ok", subject, told)
    of_scores, of_labels = _shapes(scores), _shapes(labels)
    if of_scores and of_labels and not of_scores.keys() & of_labels.keys():
        ours, theirs = (shapes.most_common()[0][0] for shapes in (of_scores, of_labels))
        return Finding(
            "problem",
            subject,
            f"no label's id matches a score's: those of scores look like {ours}, and those of labels "
            f"like {theirs} (9 for digits, a and A for letters). {mend}",
        )
    if should_match or (scores.whole and not scores.trimmed and np.median(label_times) > first_score):
        return Finding("problem", subject, f"no label's id matches a score's, in the whole topic. {mend}")
    text = f"{told}. Their ids look alike, so the labels may be for transactions outside the sample."
    return Finding("warning", subject, text)


def _shapes(sample: Sample) -> Counter[str]:
    """`TX-0042` looks like `A-09`: enough to tell ids apart, and to name none."""
    written = pa.chunked_array(map(as_text, sample.as_written("transaction_id")), pa.string())
    return Counter(map(_shape, written.drop_null().to_pylist()))


def _shape(text: str) -> str:
    mixed = r"(?=[\da-f]*\d)(?=[\da-f]*[a-f])[\da-f]{8,}"
    text = re.sub(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", "\1", text[:200])
    text = re.sub(mixed, "\2", text)
    for pattern, sign in ((r"[A-Z]+", "A"), (r"[^\WA-Z\d_]+", "a"), (r"(?<!\d)0\d+", "\3"), (r"\d+", "9")):
        text = re.sub(pattern, sign, text)
    text = text.translate({1: "<uuid>", 2: "<hex>", 3: "09"})
    return f"`{text if text.isprintable() else '?'}`"

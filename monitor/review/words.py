"""The verdict in plain language."""

from monitor.alerts.catalogue import ALERTS
from monitor.metrics.catalogue import score_text
from monitor.metrics.figures import Estimate, Reason
from monitor.metrics.intervals import limits
from monitor.metrics.summary import cautions, plain_sentence
from monitor.review.advice import LEAST_FRAUDS, Move
from monitor.review.review import Findings, Review
from monitor.times import WEEK, to_datetime
from monitor.wording import about, duration, percent, quantity


def day(instant: int) -> str:
    return f"{to_datetime(instant).day} {to_datetime(instant):%b %Y}"


def days(after: int, through: int) -> str:
    """
    >>> days(0, 2 * WEEK)
    '1 Jan to 14 Jan 1970'
    """
    first, last = day(after), day(through - 1)
    return last if first == last else f"{first.removesuffix(last[-5:])} to {last}"


def headline(review: Review) -> str:
    advice = review.advice
    if advice.advised is None:
        return "No advice without costs" if review.config.costs is None else "Not enough evidence to advise"
    threshold = score_text(advice.advised.threshold)
    if advice.verdict == "hold":
        return f"Hold the threshold at {threshold}" if review.deployed.sole else "Hold the thresholds"
    return f"{advice.verdict.capitalize()} the threshold to {threshold}"


def sentence(review: Review) -> str:
    if (found := review.findings) is None:
        return review.why_no_findings
    threshold = review.deployed.threshold if review.deployed.sole else None
    today = plain_sentence(found.figures, threshold, "the model").removeprefix("AUC is not known; ")
    return f"{today[0].upper()}{today[1:]}; {_conclusion(review, found)}."


def _conclusion(review: Review, found: Findings) -> str:
    advice, limit = review.advice, _limit(review, found.bounds.breach)
    move = advice.runner_up or advice.advised
    match advice.ground:
        case "cheaper" if move:
            return _worth(move)
        case "over_limit" if move:
            return f"that is over your limit of {limit}; {_worth(move)}"
        case "too_small" if move:
            return f"{_worth(move)}, too little to be worth a change"
        case "unproven" if move and move.weekly_saving:
            target, saving = score_text(move.threshold), about(move.weekly_saving.value)
            return f"moving to {target} might save about {saving} a week, but that could be chance"
        case "out_of_reach":
            return f"no threshold keeps within your limit of {limit}"
        case "unpriced" if isinstance(found.ladder.costs, Reason):
            return f"a move cannot be priced, because {found.ladder.costs.text}"
        case "few_frauds" if found.frauds < LEAST_FRAUDS:
            return f"pricing a move takes at least {LEAST_FRAUDS} frauds, and there are {found.frauds}"
        case "few_frauds":
            return "the transactions cover too short a time to price a move"
        case "flags_find_nothing":
            return "its flags find no more fraud than chance would, so no threshold can be priced"
    if advice.limited:
        return "no threshold within your limits would reliably cost less"
    return f"no {'lower' if _cannot_raise(found) else 'other'} threshold would reliably cost less"


def _worth(move: Move) -> str:
    moving = f"moving to {score_text(move.threshold)}"
    if move.weekly_saving is None:
        return f"{moving} would keep within it, at a cost that cannot be told"
    value, (low, high) = move.weekly_saving.value, limits(move.weekly_saving)
    if value >= 0:
        return f"{moving} would save about {about(value)} a week ({about(low)} to {about(high)})"
    return f"{moving} would cost about {about(-value)} more a week ({about(-high)} to {about(-low)})"


def _limit(review: Review, name: str | None) -> str:
    set_by_user = review.config.review
    if name == "max_fpr":
        return f"{percent(set_by_user.max_fpr or 0)} of honest customers flagged"
    return f"{quantity(set_by_user.max_flags_per_day or 0)} flags a day"


def limits_text(review: Review) -> str:
    """Empty where the user has set none."""
    names = [name for name in ("max_flags_per_day", "max_fpr") if getattr(review.config.review, name)]
    return " and ".join(_limit(review, name) for name in names)


def _cannot_raise(found: Findings) -> bool:
    return not found.ladder.knowable[-1]


def notes(review: Review) -> list[str]:
    """What a reader must know before acting on the verdict."""
    found, said = review.findings, []
    firing = [alert.name for alert in review.snapshot.alerts if alert.resolved_at is None]
    if set(firing) - {"OutcomesUnknown"}:  # which has a note of its own
        meaning = ALERTS[min(firing, key=list(ALERTS).index)].meaning
        alerts = "the alert" if len(firing) == 1 else f"the {len(firing)} alerts"
        said.append(f"{meaning} Read {alerts} below before you decide.")
    if found is None:
        return said
    said += _recent_trouble(review, found)
    if found.undeclared_blocking:
        said.append(
            "Flagged payments seem to be declined, although the events do not say so: they turn out to be "
            "fraud less often than those just under the threshold. Send `blocked` with each score."
        )
    if _cannot_raise(found):
        said.append(
            "Lowering the threshold can be priced, and raising it cannot: nobody learns whether a declined "
            "payment was fraud. To find out, let a small random share through and send its `propensity`."
        )
    elif found.ladder.tally.weight2.sum() > 1.0001 * found.ladder.tally.weight.sum():
        said.append("What declined payments would have been is estimated from those let through at random.")
    if review.advice.ground == "flags_find_nothing":
        said.append(
            "Either the scores are broken, or flagged payments are declined and not marked `blocked`."
        )
    if review.config.costs is None:
        said.append(
            "Set `costs` in the config to get advice. The candidates below show the trade-off without it."
        )
    if review.advice.limited:
        said.append(f"A cheaper threshold lies beyond your limit of {limits_text(review)}.")
    if review.deployed.shadow:
        said.append("This model runs in shadow: the figures are what it would do if it were live.")
    if not review.deployed.sole:
        said.append(
            f"Several thresholds are in force, most often {score_text(review.deployed.threshold)}. "
            "Each candidate is one threshold for all transactions, held against today's mix."
        )
    if review.config.labels.unlabelled == "unknown":
        said.append("Only labelled transactions count, so frauds and money are for those alone.")
    if found.basis.length < WEEK:
        said.append(
            f"Only {duration(found.basis.length)} are mature; weekly figures are scaled up from them."
        )
    return said + [caution for caution in cautions(found.figures) if not caution.startswith("Most flags")]


def _recent_trouble(review: Review, found: Findings) -> list[str]:
    nowcast = review.nowcast
    then: Estimate | None = found.figures.metrics.get("tpr")
    now = nowcast.figures.metrics.get("tpr") if nowcast else None
    change = review.last_change
    if not (then and now) or limits(now)[1] >= limits(then)[0] or (change and change.time > found.basis.last):
        return []
    return [
        f"Lately the model seems to catch less: about {percent(now.value)} of fraud, against "
        f"{percent(then.value)} in the mature weeks that this advice rests on."
    ]

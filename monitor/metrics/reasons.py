"""Why a figure may be undefined."""

from monitor.metrics.figures import Reason

NO_TRANSACTIONS = Reason("no_transactions", "there are no transactions")
NO_LABELS = Reason("no_labels", "no transaction has a known outcome")
NO_FRAUDS = Reason("no_frauds", "no transaction is known to be fraud")
NO_LEGITIMATE = Reason("no_legitimate", "no transaction is known to be legitimate")
NONE_FLAGGED = Reason("none_flagged", "no transaction with a known outcome was flagged")
NONE_APPROVED = Reason("none_approved", "no transaction with a known outcome was approved")
NO_COSTS = Reason("no_costs", "no costs are configured")
NO_AMOUNTS = Reason("no_amounts", "it needs amounts, and the transactions have none")
UNLIKE_CURRENCIES = Reason(
    "unlike_currencies", "amounts are in several currencies; give each a rate in figures.currency_rates"
)
NOT_PROBABILITIES = Reason("not_probabilities", "the scores are not probabilities between 0 and 1")
FLAG_NOTHING = Reason("flag_nothing", "no threshold is cheaper than flagging nothing")
NO_BETTER_THAN_CHANCE = Reason("no_better_than_chance", "no threshold does better than chance")
NO_BASELINE = Reason("no_baseline", "there is no baseline to compare with")
TOO_LARGE = Reason("too_large", "the costs are too large to add up")
NOT_MATURE = "not_mature"  # its text gives the date
OUTCOMES_UNKNOWN = "outcomes_unknown"  # its text gives the range that is left open


class Undefined(Exception):
    """Raised by a figure that has no value."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason

"""Everything that decides a simulated stream. Vary one with `dataclasses.replace`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from monitor.times import DAY, HOUR, from_datetime

MODEL, RELEASED_MODEL, SHADOW_MODEL = "v1", "v2", "challenger"


@dataclass(frozen=True)
class Change:
    """What differs from `Stream.change_day` on. The defaults change nothing."""

    new_pattern: float = 0  # the share of defrauded cards that move to a pattern which the model misses
    country: str | None = None  # confines `new_pattern`
    score_shift: float = 0  # of every score, in standard deviations of the legitimate ones
    false_alarms: float = 0  # the share of legitimate transactions that now score like plain fraud
    flag_factor: float = 1  # false alarms enough to multiply the flag rate by this, at every hour
    fraud_factor: float = 1
    traffic_factor: float = 1  # fraud too
    ramp_days: float = 0  # all of the above come on evenly over this long

    inverted: bool = False  # each score is one minus what it should be
    released_skill: float | None = None  # "v2" replaces "v1", with this times its separation of fraud
    threshold: float | None = None
    delay_factor: float = 1  # of the chargebacks of transactions made during the change
    labels_stop: bool = False  # labels stamped during the change are lost; with two feeds, chargebacks only
    scores_stop: bool = False  # payments go on and their labels come, but their scores are lost


@dataclass(frozen=True)
class Stream:
    seed: int = 0
    start: int = from_datetime(datetime(2023, 1, 2, tzinfo=UTC))  # a midnight in UTC
    days: int = 112
    per_day: float = 20_000
    fraud_rate: float = 0.01
    threshold: float = 0.5

    change: Change = Change()
    change_day: float = 70  # takes effect on a multiple of ten minutes
    recovery_day: float | None = None  # when the change is undone

    rhythm: bool = True  # daily and weekly, in traffic, fraud share and scores
    daily_noise: float = 0.2  # the spread of each day's fraud volume; traffic and scores wobble with it
    frauds_per_card: float = 2  # on average; 1 makes all rows independent

    # Median delays. Only frauds are labelled, and disputes that are later reversed.
    caught_delay: int = 4 * HOUR
    missed_delay: int = 10 * DAY
    maturity: int = 30 * DAY  # goes into the config; about 6% of missed frauds are reported later still
    reversals: float = 0.01  # wrong disputes for each fraud
    weekday_chargebacks: bool = False  # those due at a weekend come on Monday
    two_feeds: bool = False  # "confirmations" and "chargebacks", in place of "labels"
    labels_from_day: float = 0  # earlier labels are lost
    scores_from_day: float = 0  # earlier scores are lost, and their labels still come
    label_days: int = 0  # labels go on for this long after the last transaction

    # Flagged payments are declined, and so never labelled. Undeclared: the events do not say so.
    blocking: Literal["declared", "undeclared"] | None = None
    propensity: float | None = None  # the share of would-be declines that is let through
    shadow_skill: float | None = None  # "challenger" scores too, with this times the separation of "v1"

    def __post_init__(self) -> None:
        if self.start % DAY:
            raise ValueError("a stream starts at midnight, UTC")

    def at(self, day: float) -> int:
        """The instant that many days after the start."""
        return self.start + round(day * DAY)

    @property
    def changed_at(self) -> int:
        return self.at(self.change_day)

    @property
    def recovered_at(self) -> int:
        return self.end if self.recovery_day is None else self.at(self.recovery_day)

    @property
    def end(self) -> int:
        """Every event is stamped before this."""
        return self.at(self.days + self.label_days)

    @property
    def feeds(self) -> tuple[str, ...]:
        """The label feeds; the last carries the chargebacks."""
        return ("confirmations", "chargebacks") if self.two_feeds else ("labels",)

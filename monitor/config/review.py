"""The limits within which the weekly review advises."""

from pydantic import Field

from monitor.config.base import Section


class Review(Section):
    max_flags_per_day: float | None = Field(None, gt=0)
    max_fpr: float | None = Field(None, gt=0, le=1)
    copies: int = Field(26, ge=0)  # weekly pages that `run` keeps in state_dir/reviews, about 5 MB each

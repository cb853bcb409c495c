"""FlagRateShift, which needs no labels."""

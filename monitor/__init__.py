"""A production monitor for fraud models."""

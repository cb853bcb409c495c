"""Seeded streams with known truth."""

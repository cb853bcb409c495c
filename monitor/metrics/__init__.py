"""Figures from tallies, in pure numpy: no I/O, clock or config."""

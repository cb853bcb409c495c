"""Running tallies, and the four views of each window."""

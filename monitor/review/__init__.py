"""The weekly threshold review."""

"""The only code that touches the store."""

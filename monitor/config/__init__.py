"""The one description of every setting."""

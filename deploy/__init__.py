"""The on-call stack. `python -m deploy.generate` writes the parts of it that derive from the catalogues."""

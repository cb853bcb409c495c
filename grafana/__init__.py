"""The dashboards. `python -m deploy.generate` writes their JSON."""

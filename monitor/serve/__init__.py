"""HTTP: the Prometheus collector, the snapshot and the status page."""

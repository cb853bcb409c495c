"""HTTP and Prometheus: the server and its client, the collector, the backfill and the status page."""

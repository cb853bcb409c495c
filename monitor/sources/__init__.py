"""Kafka and files: batches of events, and the positions they were read from."""

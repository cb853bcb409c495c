"""Kafka, files and watched directories: batches of events, and the positions they were read from."""

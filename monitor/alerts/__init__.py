"""Detectors and the lifecycle of their alerts."""

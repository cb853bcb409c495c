"""Exact figures for one labelled file."""

"""The alerts that say that the monitor is blind, or sees poorly."""

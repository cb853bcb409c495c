"""What `fraud-monitor check` finds out about a setup, without changing anything."""

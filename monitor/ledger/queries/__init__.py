"""What is worked out from stored rows."""

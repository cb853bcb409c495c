"""Each model's role and thresholds, and models side by side."""

"""What mature transactions teach, and the `nowcast` and `label_free` views that rest on it."""

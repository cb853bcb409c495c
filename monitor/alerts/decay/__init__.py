"""The alerts that rest on labels: recent cohorts against the baseline, at equal age."""

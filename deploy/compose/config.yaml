# The monitor's config in compose.yaml. It matches the simulator's events.
kafka:
  bootstrap_servers: [kafka:9092]
scores:
  threshold: 0.5
labels:
  maturity: 30d
segments: [country, channel]
costs:
  false_positive: {fixed: 5, amount_rate: 0.02}
  false_negative: {fixed: 15, amount_rate: 1}
  true_positive: {fixed: 2}

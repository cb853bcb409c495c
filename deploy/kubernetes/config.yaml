# Replace with your own. The image sets http.host and state_dir, and secrets come from the Secret.
kafka:
  bootstrap_servers: [kafka:9092]
scores:
  threshold: 0.5
labels:
  maturity: 30d

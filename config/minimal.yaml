# The least that `run` needs: JSON events with the default field names, on the topics `scores` and `labels`.
kafka:
  bootstrap_servers: [localhost:9092]
scores:
  threshold: 0.5   # a transaction is flagged at or above this
labels:
  maturity: 30d    # the age by which a transaction's label has normally arrived

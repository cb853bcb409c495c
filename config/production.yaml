# A fuller example: nested fields, a secured broker, two label feeds, costs and limits.
# docs/config.md leads to every setting. `fraud-monitor check -c THIS_FILE` tests it against real messages.

kafka:
  bootstrap_servers: [kafka-1.example.com:9093, kafka-2.example.com:9093]
  tls: true
  # Keep the password out of this file: set FRAUD_MONITOR_KAFKA__SASL__PASSWORD.
  # sasl: {mechanism: SCRAM-SHA-512, username: fraud-monitor}

# Thresholds are secrets. To serve beyond loopback, also set FRAUD_MONITOR_HTTP__TOKEN.
http: {host: 127.0.0.1, port: 9464}
state_dir: /var/lib/fraud-monitor

scores:
  topic: payments.scored
  range: [0, 999]
  threshold: 720                  # for events that carry none of their own
  thresholds: {manual_review: 550}  # further ones, each with its own counts and rates
  amount_scale: 0.01              # amounts are in cents
  fields:                         # our name: your name or nested path
    transaction_id: payment.id
    timestamp: payment.created_at
    amount: payment.amount
    currency: payment.currency
    score: risk.score
    model: risk.model_version
    blocked: decision.declined
    country: card.country

labels:
  maturity: 60d                   # most chargebacks are in by then
  unlabelled: legit               # or `unknown`, where silence says nothing
  feeds:
    - topic: cases.closed         # analysts' decisions, within hours
      fields: {transaction_id: payment_id, timestamp: closed_at, is_fraud: outcome}
      values: {confirmed: fraud, cleared: legit, inconclusive: ignored}
    - directory: /srv/chargebacks  # a file a day from the acquirer; every row is a fraud
      all_fraud: true
      fields: {transaction_id: reference, timestamp: report_date}
      time_format: "%d/%m/%Y"

windows: [1h, 1d, 7d]
segments: [country, channel]

costs:                            # each outcome costs fixed + amount_rate * amount
  false_positive: {fixed: 5, amount_rate: 0.02}
  false_negative: {fixed: 15, amount_rate: 1}
  true_positive: {fixed: 2}

figures:
  currency_rates: {EUR: 1, GBP: 1.17, USD: 0.92}  # into the currency of the costs

alerts:
  baseline: 28d
  severity: {RecallDrop: page, ThresholdStale: "off"}
  objectives:
    - {figure: fpr, max: 0.01, window: 7d, view: nowcast}

review:
  max_flags_per_day: 400          # what the review team can handle

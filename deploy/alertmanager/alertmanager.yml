route:
  receiver: ticket
  group_by: [job, alertname, model]
  # Long enough for a data alert to arrive and inhibit the performance alerts that it explains.
  group_wait: 5m
  group_interval: 30m
  repeat_interval: 3d
  routes:
    - matchers: [severity = page]
      receiver: page
      group_wait: 30s
      group_interval: 2m
      repeat_interval: 4h

# Until each receiver has an integration, alerts show in Alertmanager and Grafana, and nobody is told.
receivers:
  - name: page
    # pagerduty_configs:
    #   - routing_key_file: /run/secrets/pagerduty-key
    #     description: '{{ .GroupLabels.alertname }}: {{ (index .Alerts 0).Annotations.summary }}'
    #     links:
    #       - {text: Dashboard, href: '{{ (index .Alerts 0).Annotations.dashboard_url }}'}
    #       - {text: Runbook, href: '{{ (index .Alerts 0).Annotations.runbook_url }}'}
  - name: ticket
    # slack_configs:
    #   - api_url_file: /run/secrets/slack-webhook
    #     send_resolved: true
    #     title_link: '{{ (index .Alerts 0).Annotations.dashboard_url }}'
    #     text: '{{ range .Alerts }}{{ .Annotations.summary }} {{ end }}'

# From here on, written by `python -m deploy.generate`.
inhibit_rules:
- source_matchers:
  - alertname = ScoresStopped
  - severity = page
  target_matchers:
  - alertname =~ RecallDrop|FalsePositiveRise|AucDrop|CostRise|MissedFraudRise|FlagRateShift|ModelInverted|ObjectiveBreached|ScoreDrift|ThresholdStale
  equal:
  - job
- source_matchers:
  - alertname = RejectsHigh
  - severity = page
  target_matchers:
  - alertname =~ RecallDrop|FalsePositiveRise|AucDrop|CostRise|MissedFraudRise|FlagRateShift|ModelInverted|ObjectiveBreached|ScoreDrift|ThresholdStale
  equal:
  - job
- source_matchers:
  - alertname = DataGap
  target_matchers:
  - alertname =~ RecallDrop|FalsePositiveRise|AucDrop|CostRise|MissedFraudRise|ThresholdStale
  equal:
  - job
- source_matchers:
  - alertname = LabelsStopped
  target_matchers:
  - alertname =~ RecallDrop|FalsePositiveRise|AucDrop|CostRise|MissedFraudRise|ThresholdStale
  equal:
  - job
- source_matchers:
  - alertname = LabelsUnmatched
  target_matchers:
  - alertname =~ RecallDrop|FalsePositiveRise|AucDrop|CostRise|MissedFraudRise|ThresholdStale
  equal:
  - job
- source_matchers:
  - alertname = OutcomesUnknown
  target_matchers:
  - alertname =~ RecallDrop|FalsePositiveRise|AucDrop|ThresholdStale
  equal:
  - job

# Where the links in each alert lead. Set both to addresses that the person on call can open.
groups:
  - name: fraud-monitor-links
    rules:
      - record: fraud_monitor:links
        expr: vector(1)
        labels:
          grafana_url: http://localhost:3000
          runbook_url: docs/runbook.md  # the same as the monitor's alerts.runbook_url

apiVersion: 1
providers:
  - name: fraud-monitor
    folder: Fraud monitor
    type: file
    options:
      path: /etc/grafana/dashboards

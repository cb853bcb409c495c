# The host names are those of compose.yaml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [links.yml, rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The rules watch each job whose name begins with fraud-monitor. Give each monitor a job of its own.
  - job_name: fraud-monitor
    static_configs:
      - targets: [monitor:9464]
    # With http.token set:
    # authorization:
    #   credentials_file: /run/secrets/fraud-monitor-token

# From here on, written by `python -m deploy.generate`.
groups:
- name: fraud-monitor
  rules:
  - alert: RecallDrop
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="RecallDrop"})
        or (ALERTS{alertname="RecallDrop", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="RecallDrop",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}The model catches a smaller share of fraud than it did in the baseline.{{ end }}'
      description: The model catches a smaller share of fraud than it did in the baseline.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#recalldrop'
  - alert: FalsePositiveRise
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="FalsePositiveRise"})
        or (ALERTS{alertname="FalsePositiveRise", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="FalsePositiveRise",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}More honest customers are flagged than in the baseline.{{ end }}'
      description: More honest customers are flagged than in the baseline.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#falsepositiverise'
  - alert: AucDrop
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="AucDrop"})
        or (ALERTS{alertname="AucDrop", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="AucDrop",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}The model ranks fraud above honest payments less well than in the baseline.{{ end }}'
      description: The model ranks fraud above honest payments less well than in the baseline.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#aucdrop'
  - alert: CostRise
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="CostRise"})
        or (ALERTS{alertname="CostRise", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="CostRise",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}Each transaction costs more than it did in the baseline.{{ end }}'
      description: Each transaction costs more than it did in the baseline.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#costrise'
  - alert: MissedFraudRise
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="MissedFraudRise"})
        or (ALERTS{alertname="MissedFraudRise", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="MissedFraudRise",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}More of the approved payments turn out to be fraud than in the baseline.{{ end }}'
      description: More of the approved payments turn out to be fraud than in the baseline.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#missedfraudrise'
  - alert: FlagRateShift
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="FlagRateShift"})
        or (ALERTS{alertname="FlagRateShift", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="FlagRateShift",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}The share of payments flagged is far from usual for this time of the week.{{ end }}'
      description: The share of payments flagged is far from usual for this time of the week.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#flagrateshift'
  - alert: ModelInverted
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="ModelInverted"})
        or (ALERTS{alertname="ModelInverted", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="ModelInverted",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}Frauds score lower than honest payments: AUC is below 0.5 beyond chance.{{ end }}'
      description: 'Frauds score lower than honest payments: AUC is below 0.5 beyond chance.'
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#modelinverted'
  - alert: ObjectiveBreached
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="ObjectiveBreached"})
        or (ALERTS{alertname="ObjectiveBreached", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="ObjectiveBreached",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}A figure has crossed a limit set in `alerts.objectives`.{{ end }}'
      description: A figure has crossed a limit set in `alerts.objectives`.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#objectivebreached'
  - alert: ScoreDrift
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="ScoreDrift"})
        or (ALERTS{alertname="ScoreDrift", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="ScoreDrift",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}The distribution of scores has moved from the model''s baseline.{{ end }}'
      description: The distribution of scores has moved from the model's baseline.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-performance?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#scoredrift'
  - alert: ThresholdStale
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="ThresholdStale"})
        or (ALERTS{alertname="ThresholdStale", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="ThresholdStale",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}Another threshold would be clearly cheaper than the deployed one.{{ end }}'
      description: Another threshold would be clearly cheaper than the deployed one.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-threshold?var-job={{ $labels.job | urlquery }}&var-model={{ $labels.model | urlquery }}&var-segment={{ $labels.segment | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#thresholdstale'
  - alert: ScoresStopped
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="ScoresStopped"})
        or (ALERTS{alertname="ScoresStopped", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="ScoresStopped",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}No scores are arriving, so the monitor is blind.{{ end }}'
      description: No scores are arriving, so the monitor is blind.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#scoresstopped'
  - alert: RejectsHigh
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="RejectsHigh"})
        or (ALERTS{alertname="RejectsHigh", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="RejectsHigh",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}Many messages of a feed cannot be read, so the figures leave them out.{{ end }}'
      description: Many messages of a feed cannot be read, so the figures leave them out.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#rejectshigh'
  - alert: DataGap
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="DataGap"})
        or (ALERTS{alertname="DataGap", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="DataGap",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}Messages were lost before the monitor could read them.{{ end }}'
      description: Messages were lost before the monitor could read them.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#datagap'
  - alert: LabelsStopped
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="LabelsStopped"})
        or (ALERTS{alertname="LabelsStopped", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="LabelsStopped",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}A label feed has been silent for far longer than is usual.{{ end }}'
      description: A label feed has been silent for far longer than is usual.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#labelsstopped'
  - alert: LabelsUnmatched
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="LabelsUnmatched"})
        or (ALERTS{alertname="LabelsUnmatched", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="LabelsUnmatched",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}Many labels name a transaction that has no score.{{ end }}'
      description: Many labels name a transaction that has no score.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#labelsunmatched'
  - alert: LabelsLate
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="LabelsLate"})
        or (ALERTS{alertname="LabelsLate", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="LabelsLate",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}Many labels arrive after `labels.maturity`, which is thus too short.{{ end }}'
      description: Many labels arrive after `labels.maturity`, which is thus too short.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#labelslate'
  - alert: OutcomesUnknown
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="OutcomesUnknown"})
        or (ALERTS{alertname="OutcomesUnknown", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="OutcomesUnknown",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}Flagged payments get no labels, as when they are declined, so recall cannot be measured.{{ end }}'
      description: Flagged payments get no labels, as when they are declined, so recall cannot be measured.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#outcomesunknown'
  - alert: ConsumerLagging
    expr: |
      group by (job, kind, severity, model, segment, subject) (
        (fraud_monitor_alert{name="ConsumerLagging"})
        or (ALERTS{alertname="ConsumerLagging", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    annotations:
      summary: '{{ with printf `fraud_monitor_alert_info{name="ConsumerLagging",job=%q,model=%q,subject=%q}` $labels.job $labels.model $labels.subject | query }}{{ first . | label "summary" }}{{ else }}The monitor is falling behind its topics, so its figures are old.{{ end }}'
      description: The monitor is falling behind its topics, so its figures are old.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#consumerlagging'
  - alert: MonitorDown
    expr: |
      group by (job) (
        (present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
        or absent_over_time(up{job=~"fraud-monitor.*"}[1d])
      )
    for: 2m
    labels:
      kind: data
      severity: page
    annotations:
      summary: The monitor cannot be scraped, so no other alert can fire.
      description: The monitor cannot be scraped, so no other alert can fire.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#monitordown'
  - alert: MonitorRestarting
    expr: |
      group by (job) (
        (changes((max by (job) (last_over_time(process_start_time_seconds{job=~"fraud-monitor.*"}[5m])))[30m:15s]) >= 4)
        or (ALERTS{alertname="MonitorRestarting", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    for: 0s
    labels:
      kind: data
      severity: page
    annotations:
      summary: The monitor has started again four times or more in half an hour.
      description: The monitor has started again four times or more in half an hour.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#monitorrestarting'
  - alert: SnapshotStale
    expr: |
      group by (job) (
        (fraud_monitor_snapshot_age_seconds > 300)
        or (ALERTS{alertname="SnapshotStale", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    for: 1m
    labels:
      kind: data
      severity: page
    annotations:
      summary: The monitor answers, but its figures and alerts have not moved on for over five minutes.
      description: The monitor answers, but its figures and alerts have not moved on for over five minutes.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#snapshotstale'
  - alert: DiskLow
    expr: |
      group by (job) (
        (fraud_monitor_disk_free_bytes < 0.1 * fraud_monitor_disk_size_bytes
        and fraud_monitor_disk_free_bytes < fraud_monitor_ledger_bytes + 2^30)
        or (ALERTS{alertname="DiskLow", alertstate="firing"} and on (job) present_over_time(up{job=~"fraud-monitor.*"}[1d]) unless on (job) fraud_monitor_ready == 1)
      )
    for: 5m
    labels:
      kind: data
      severity: page
    annotations:
      summary: The disk that holds the state is over 90% full. The monitor stops when it is full.
      description: The disk that holds the state is over 90% full. The monitor stops when it is full.
      dashboard_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "grafana_url" }}{{ end }}/d/fraud-pipeline?var-job={{ $labels.job | urlquery }}'
      runbook_url: '{{ with query "fraud_monitor:links" }}{{ first . | label "runbook_url" }}{{ end }}#disklow'

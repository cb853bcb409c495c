# For the Prometheus Operator: add it to kustomization.yaml. The job takes the Service's name.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: fraud-monitor
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: fraud-monitor}
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: fraud-monitor, key: FRAUD_MONITOR_HTTP__TOKEN}

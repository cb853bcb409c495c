apiVersion: v1
kind: Service
metadata:
  name: fraud-monitor
  labels: {app.kubernetes.io/name: fraud-monitor}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: fraud-monitor}
  ports:
    - {name: http, port: 9464, targetPort: http}

apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: fraud-monitor
  labels: {app.kubernetes.io/name: fraud-monitor}
spec:
  replicas: 1  # one monitor reads every partition, so a second would only repeat it
  serviceName: fraud-monitor
  podManagementPolicy: Parallel  # so that a mended config replaces a pod that never became ready
  selector:
    matchLabels: {app.kubernetes.io/name: fraud-monitor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fraud-monitor}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would set variables that begin with FRAUD_MONITOR_
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitor
          image: fraud-monitor
          ports:
            - {name: http, containerPort: 9464}
          envFrom:
            - secretRef: {name: fraud-monitor}
          env:
            # Named apart, so that the pod cannot start without it: any pod could otherwise read the thresholds.
            - name: FRAUD_MONITOR_HTTP__TOKEN
              valueFrom:
                secretKeyRef: {name: fraud-monitor, key: FRAUD_MONITOR_HTTP__TOKEN}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360  # a changed config can mean reading the whole ledger
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/fraud-monitor}
            - {name: config, mountPath: /etc/fraud-monitor, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: fraud-monitor}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}  # `fraud-monitor check` estimates what you need

apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-console}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/component: console}}
  template:
    metadata: {labels: {app.kubernetes.io/component: console}}
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: turngate
          args: [console, --policy, /policy/policy.yaml, --host, 0.0.0.0, --port, "8700"]
          envFrom:
            - configMapRef: {name: turngate-settings}
            - secretRef: {name: turngate-kafka, optional: true}
            - secretRef: {name: turngate-console, optional: true}
          env:
            - {name: TURNGATE_METRICS_HOST, value: 0.0.0.0}
            - {name: TURNGATE_METRICS_PORT, value: "9464"}
          # The Service has only the first.
          ports: [{name: http, containerPort: 8700}, {name: metrics, containerPort: 9464}]
          # It listens once it has read the review topic. /healthz fails while Kafka is away, which no restart cures.
          startupProbe: {tcpSocket: {port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {tcpSocket: {port: http}}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          lifecycle: {preStop: {sleep: {seconds: 5}}}  # Until the Service has stopped sending requests.
---
apiVersion: v1
kind: Service
metadata: {name: turngate-console}
spec:
  selector: {app.kubernetes.io/component: console}
  ports: [{name: http, port: 8700, targetPort: http}]

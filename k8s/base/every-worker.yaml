apiVersion: apps/v1
kind: Deployment
metadata: {name: every-worker}
spec:
  replicas: 2
  template:
    spec:
      # A drain takes at most 10 s more than the longer of 20 s and the slowest tool's timeout times its attempts.
      terminationGracePeriodSeconds: 60
      containers:
        - name: turngate
          envFrom:
            - configMapRef: {name: turngate-settings}
            - secretRef: {name: turngate-kafka, optional: true}
            - secretRef: {name: turngate-workers, optional: true}
          env:
            - {name: TURNGATE_METRICS_HOST, value: 0.0.0.0}
            - {name: TURNGATE_METRICS_PORT, value: "9464"}
          ports: [{name: metrics, containerPort: 9464}]
          startupProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}

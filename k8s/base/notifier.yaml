# A second notifier would send everything twice, so the old pod ends before the new one starts.
apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-notifier}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/component: notifier}}
  template:
    metadata: {labels: {app.kubernetes.io/component: notifier}}
    spec:
      containers:
        - name: turngate
          args: [notifier, --policy, /policy/policy.yaml]
          envFrom:
            - configMapRef: {name: turngate-settings}
            - secretRef: {name: turngate-kafka, optional: true}
            - secretRef: {name: turngate-notifier}
          env:
            - {name: TURNGATE_METRICS_HOST, value: 0.0.0.0}
            - {name: TURNGATE_METRICS_PORT, value: "9464"}
          ports: [{name: metrics, containerPort: 9464}]

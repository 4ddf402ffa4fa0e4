apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: turngate}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: turngate}}
  podMetricsEndpoints:
    - port: metrics  # The workers', the console's and the notifier's.
      interval: 15s
      relabelings:  # The alerts and the dashboard use these two, and `namespace`.
        - {targetLabel: job, replacement: turngate}
        - {targetLabel: component, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]}

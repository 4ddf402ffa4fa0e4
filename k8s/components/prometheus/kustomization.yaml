# Scraping and alerts for Prometheus Operator, and the dashboard for Grafana's sidecar. Compose mounts the same files.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources: [monitor.yaml, alerts.yaml]

configMapGenerator:
  - name: turngate-dashboard
    files: [turngate.json=dashboard.json]
    options: {disableNameSuffixHash: true, labels: {grafana_dashboard: "1"}}

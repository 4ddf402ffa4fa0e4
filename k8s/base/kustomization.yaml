# Every workload of Turngate. Use it through an overlay, as ../example does. docs/deploying.md is the manual.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [stages.yaml, state.yaml, console.yaml, notifier.yaml, topics.yaml, toolbox.yaml, budgets.yaml]

labels:
  - pairs: {app.kubernetes.io/name: turngate}
    includeSelectors: true

# A hash in the name makes a change restart the pods. The policy has none, as running pods follow it.
configMapGenerator:
  - name: turngate-policy
    files: [policy.yaml]
    options: {disableNameSuffixHash: true}
  - name: turngate-settings
    literals: ["TURNGATE_BOOTSTRAP_SERVERS=kafka:9092"]
  - name: turngate-parameters  # Read by the topics Job and by the components.
    literals:
      - PARTITIONS=12
      - STRIMZI_CLUSTER=kafka
      - PROMETHEUS_URL=http://prometheus-operated.monitoring:9090
      - NAMESPACE=turngate

patches:
  - path: every-pod.yaml
    target: {kind: Deployment|StatefulSet|Job}
  - path: every-worker.yaml
    target: {group: apps, name: turngate-(intake|state|pre-gates|agent|compose|verify|post-gates)}
  - path: more-memory.yaml
    target: {group: apps, name: turngate-(state|agent|console)}
  - patch: "- {op: add, path: /spec/unhealthyPodEvictionPolicy, value: AlwaysAllow}"
    target: {kind: PodDisruptionBudget}

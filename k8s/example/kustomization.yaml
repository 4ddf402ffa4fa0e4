# Copy this folder, keep the components whose operators you run, and change the values.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: turngate

resources: [../base]
components: [../components/strimzi, ../components/prometheus, ../components/keda]

images:
  - {name: turngate, newName: registry.example/turngate, newTag: 0.1.0}

replicas:
  - {name: turngate-state, count: 3}

configMapGenerator:
  - name: turngate-policy
    behavior: replace
    files: [policy.yaml, facts.md]  # With every file that the policy names.
  - name: turngate-settings
    behavior: merge
    literals:
      - TURNGATE_BOOTSTRAP_SERVERS=my-cluster-kafka-bootstrap:9093
      - TURNGATE_CONSOLE_URL=https://reviews.example
  - name: turngate-parameters
    behavior: merge
    literals:
      - PARTITIONS=24  # Fixed for life.
      - STRIMZI_CLUSTER=my-cluster
      - PROMETHEUS_URL=http://prometheus-operated.monitoring:9090
      - NAMESPACE=turngate  # As above. KEDA's queries name it.

# Scales the stages that keep no state, on what Prometheus has scraped. Needs KEDA, and the prometheus component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources: [scalers.yaml]

patches:
  - patch: "- {op: remove, path: /spec/replicas}"  # Otherwise each apply would undo the scaling.
    target: {kind: Deployment, name: turngate-(intake|pre-gates|agent|compose|verify|post-gates)}
  - path: every-scaler.yaml
    target: {kind: ScaledObject}

replacements:
  - source: {name: turngate-parameters, fieldPath: data.PARTITIONS}  # A worker beyond that count would get none.
    targets: [{select: {kind: ScaledObject}, fieldPaths: [spec.maxReplicaCount]}]
  - source: {name: turngate-parameters, fieldPath: data.PROMETHEUS_URL}
    targets: [{select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.serverAddress]}]
  - source: {name: turngate-parameters, fieldPath: data.NAMESPACE}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.query]
        options: {delimiter: '"', index: 1}

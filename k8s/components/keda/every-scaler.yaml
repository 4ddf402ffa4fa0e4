- {op: add, path: /spec/minReplicaCount, value: 2}  # Never 0: the workers report their own lag.
- {op: add, path: /spec/maxReplicaCount, value: 2}  # Replaced with PARTITIONS.
- {op: add, path: /spec/triggers/0/type, value: prometheus}
- {op: add, path: /spec/triggers/0/metadata/serverAddress, value: PROMETHEUS_URL}
- {op: add, path: /spec/triggers/0/metadata/ignoreNullValues, value: "false"}  # No data is an error, and not idleness.
- op: add  # Each change of size is a rebalance, which makes the running model calls again.
  path: /spec/advanced
  value: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 900}}}}

apiVersion: apps/v1
kind: StatefulSet
metadata: {name: turngate-state}
spec:
  serviceName: turngate-state
  podManagementPolicy: Parallel  # Otherwise the first pod would restore every partition before the second started.
  selector: {matchLabels: {app.kubernetes.io/component: state}}
  template:
    metadata: {labels: {app.kubernetes.io/component: state}}
    spec:
      containers:
        - name: turngate
          args: [worker, state, --policy, /policy/policy.yaml]
          env:
            # A pod that is back within the session timeout keeps its partitions, and so its copy of their state.
            - {name: TURNGATE_INSTANCE_ID, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: TURNGATE_SESSION_TIMEOUT_SECONDS, value: "45"}
            - {name: TURNGATE_STATE_DIR, value: /var/lib/turngate}
          volumeMounts: [{name: state, mountPath: /var/lib/turngate}]
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
  # A volume is only a cache of the changelog, and it holds customers' text.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
---
apiVersion: v1
kind: Service
metadata: {name: turngate-state}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: state}

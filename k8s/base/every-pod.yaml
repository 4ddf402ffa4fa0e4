apiVersion: apps/v1
kind: Deployment
metadata: {name: every-pod}
spec:
  template:
    spec:
      enableServiceLinks: false  # A Service named turngate-metrics would set TURNGATE_METRICS_PORT to a URL.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: turngate
          image: turngate
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /policy, readOnly: true}
            - {name: kafka-tls, mountPath: /kafka-tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: policy, configMap: {name: turngate-policy}}
        - {name: kafka-tls, secret: {secretName: turngate-kafka-tls, optional: true}}
        - {name: tmp, emptyDir: {sizeLimit: 64Mi}}

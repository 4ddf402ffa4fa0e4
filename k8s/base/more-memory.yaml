# `state` and `agent` hold every running turn, and the console every review.
apiVersion: apps/v1
kind: Deployment
metadata: {name: more-memory}
spec:
  template:
    spec:
      containers:
        - name: turngate
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}

# These two hold every running turn.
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

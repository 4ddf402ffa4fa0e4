# An idle pod in which to run `turngate trace`, `review` and the other commands. Scale it to 1 when you need it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-toolbox}
spec:
  replicas: 0
  selector: {matchLabels: {app.kubernetes.io/component: toolbox}}
  template:
    metadata: {labels: {app.kubernetes.io/component: toolbox}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: turngate
          command: [sleep, infinity]
          workingDir: /policy
          envFrom:
            - configMapRef: {name: turngate-settings}
            - secretRef: {name: turngate-kafka, optional: true}

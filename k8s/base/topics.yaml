# Creates the topics that are missing. Workers exit, and are restarted, until it has.
apiVersion: batch/v1
kind: Job
metadata: {name: turngate-topics}
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 120  # A Job can't be changed, so it has to be gone before the next apply.
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: turngate
          args: [topics, create, --partitions, $(PARTITIONS)]
          envFrom:
            - configMapRef: {name: turngate-parameters}
            - configMapRef: {name: turngate-settings}
            - secretRef: {name: turngate-kafka, optional: true}

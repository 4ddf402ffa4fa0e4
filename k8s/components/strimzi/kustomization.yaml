# The topics, and a user for each job with only the rights that it needs. Needs a Strimzi Kafka in this namespace,
# with the topic and user operators, `simple` authorization, and a TLS listener with `scram-sha-512` authentication.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources: [topics.yaml, users.yaml]

patches:
  - patch: "{$patch: delete, apiVersion: batch/v1, kind: Job, metadata: {name: turngate-topics}}"
  - path: every-client.yaml
    target: {group: apps}
  - patch: |
      - {op: add, path: /spec/partitions, value: 1}  # Replaced with PARTITIONS.
      - {op: add, path: /spec/replicas, value: 3}
      - {op: add, path: /spec/config/min.insync.replicas, value: 2}
    target: {kind: KafkaTopic}
  - patch: |
      - {op: add, path: /spec/authentication, value: {type: scram-sha-512}}
      - {op: add, path: /spec/authorization/type, value: simple}
    target: {kind: KafkaUser}

replacements:
  - source: {name: turngate-parameters, fieldPath: data.PARTITIONS}
    targets: [{select: {kind: KafkaTopic}, fieldPaths: [spec.partitions]}]
  - source: {name: turngate-parameters, fieldPath: data.STRIMZI_CLUSTER}
    targets:
      - select: {group: kafka.strimzi.io}
        fieldPaths: ["metadata.labels.[strimzi.io/cluster]"]
        options: {create: true}
      - select: {group: apps}
        fieldPaths: ["spec.template.spec.volumes.[name=kafka-tls].secret.secretName"]
        options: {delimiter: "-", index: -1}  # Puts it in front.
  # These sign in as the user of their own name. Strimzi keeps its password in a Secret of that name too.
  - source: {kind: KafkaUser, name: turngate-intake}
    targets:
      - select: {group: apps, name: turngate-intake}
        fieldPaths: &user
          - spec.template.spec.containers.0.env.[name=TURNGATE_SASL_USERNAME].value
          - spec.template.spec.containers.0.env.[name=TURNGATE_SASL_PASSWORD].valueFrom.secretKeyRef.name
  - source: {kind: KafkaUser, name: turngate-state}
    targets: [{select: {group: apps, name: turngate-state}, fieldPaths: *user}]
  - source: {kind: KafkaUser, name: turngate-console}
    targets: [{select: {group: apps, name: turngate-console}, fieldPaths: *user}]
  - source: {kind: KafkaUser, name: turngate-notifier}
    targets: [{select: {group: apps, name: turngate-notifier}, fieldPaths: *user}]
  - source: {kind: KafkaUser, name: turngate-toolbox}
    targets: [{select: {group: apps, name: turngate-toolbox}, fieldPaths: *user}]

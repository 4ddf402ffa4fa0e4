# Each worker checks all the topics at start-up. `intake` also watches the lag of `state`, to pause `bulk`.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {name: turngate-intake}
spec:
  authorization:
    acls:
      - {operations: [Describe, DescribeConfigs], resource: {type: topic, name: turngate., patternType: prefix}}
      - {operations: [Read], resource: {type: topic, name: turngate.inbound}}
      - {operations: [Read], resource: {type: topic, name: turngate.bulk}}
      - {operations: [Read], resource: {type: topic, name: turngate.decisions}}
      - {operations: [Write], resource: {type: topic, name: turngate.contact-log}}
      - {operations: [Read], resource: {type: group, name: turngate.intake}}
      - {operations: [Read], resource: {type: group, name: turngate.intake-bulk}}
      - {operations: [Describe], resource: {type: group, name: turngate.state}}
---
# Only `state` writes the outputs and the changelog.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {name: turngate-state}
spec:
  authorization:
    acls:
      - {operations: [Describe, DescribeConfigs], resource: {type: topic, name: turngate., patternType: prefix}}
      - {operations: [Read, Write], resource: {type: topic, name: turngate.contact-log}}
      - {operations: [Read, Write], resource: {type: topic, name: turngate.changelog}}
      - {operations: [Write], resource: {type: topic, name: turngate.pre-gates}}
      - {operations: [Write], resource: {type: topic, name: turngate.outbound}}
      - {operations: [Write], resource: {type: topic, name: turngate.review}}
      - {operations: [Write], resource: {type: topic, name: turngate.dead-letter}}
      - {operations: [Write], resource: {type: topic, name: turngate.audit}}
      - {operations: [Read], resource: {type: group, name: turngate.state}}
      # Optional. With it, `state` stops once events have expired unread from an input topic.
      - {operations: [Describe], resource: {type: group, name: turngate.intake, patternType: prefix}}
      - {operations: [Write], resource: {type: transactionalId, name: turngate.state-, patternType: prefix}}
---
# The five stages after `state` share a user: each can write to the contact log, so more users would guard nothing.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {name: turngate-ring}
spec:
  authorization:
    acls:
      - {operations: [Describe, DescribeConfigs], resource: {type: topic, name: turngate., patternType: prefix}}
      - {operations: [Read], resource: {type: topic, name: turngate.pre-gates}}
      - {operations: [Read, Write], resource: {type: topic, name: turngate.agent}}
      - {operations: [Read, Write], resource: {type: topic, name: turngate.compose}}
      - {operations: [Read, Write], resource: {type: topic, name: turngate.verify}}
      - {operations: [Read, Write], resource: {type: topic, name: turngate.post-gates}}
      - {operations: [Write], resource: {type: topic, name: turngate.contact-log}}
      - {operations: [Read], resource: {type: group, name: turngate.pre-gates}}
      - {operations: [Read], resource: {type: group, name: turngate.agent}}
      - {operations: [Read], resource: {type: group, name: turngate.compose}}
      - {operations: [Read], resource: {type: group, name: turngate.verify}}
      - {operations: [Read], resource: {type: group, name: turngate.post-gates}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {name: turngate-console}
spec:
  authorization:
    acls:
      - {operations: [Read], resource: {type: topic, name: turngate.review}}
      - {operations: [Read, Write], resource: {type: topic, name: turngate.decisions}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {name: turngate-notifier}
spec:
  authorization:
    acls:
      - {operations: [Read], resource: {type: topic, name: turngate.review}}
      - {operations: [Write], resource: {type: topic, name: turngate.decisions}}
      - {operations: [Read], resource: {type: group, name: turngate.notifier., patternType: prefix}}
---
# For an operator's commands. It reads every customer's text, and can decide reviews and publish events.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {name: turngate-toolbox}
spec:
  authorization:
    acls:
      - {operations: [Read], resource: {type: topic, name: turngate., patternType: prefix}}
      - {operations: [Describe], resource: {type: group, name: turngate., patternType: prefix}}
      - {operations: [Write], resource: {type: topic, name: turngate.inbound}}
      - {operations: [Write], resource: {type: topic, name: turngate.bulk}}
      - {operations: [Write], resource: {type: topic, name: turngate.decisions}}
---
# For your own producer and sender. It can't decide a review.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {name: turngate-platform}
spec:
  authorization:
    acls:
      - {operations: [Write], resource: {type: topic, name: turngate.inbound}}
      - {operations: [Write], resource: {type: topic, name: turngate.bulk}}
      - {operations: [Read], resource: {type: topic, name: turngate.outbound}}
      - {operations: [Read], resource: {type: group, name: turngate.sender, patternType: prefix}}

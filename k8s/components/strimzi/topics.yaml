# As in streams/topology.py. Deleting one of these deletes the topic, and with the changelog go the opt-outs.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.inbound}
spec: {config: {max.message.bytes: 1048576, cleanup.policy: delete, retention.ms: 604800000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.bulk}
spec: {config: {max.message.bytes: 1048576, cleanup.policy: delete, retention.ms: 604800000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.decisions}
spec: {config: {max.message.bytes: 1048576, cleanup.policy: delete, retention.ms: 604800000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.contact-log}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 1209600000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.changelog}
spec:
  config:
    max.message.bytes: 2097152
    cleanup.policy: compact
    min.compaction.lag.ms: 0
    delete.retention.ms: 604800000
    segment.bytes: 67108864
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.pre-gates}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 86400000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.agent}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 86400000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.compose}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 86400000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.verify}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 86400000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.post-gates}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 86400000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.outbound}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 604800000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.review}
spec:
  config:
    max.message.bytes: 2097152
    cleanup.policy: compact
    min.compaction.lag.ms: 604800000
    delete.retention.ms: 604800000
    segment.bytes: 67108864
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.dead-letter}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 2592000000}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: turngate.audit}
spec: {config: {max.message.bytes: 2097152, cleanup.policy: delete, retention.ms: 2592000000}}

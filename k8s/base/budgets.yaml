# A node drain takes one pod of each workload at a time. The notifier catches up after a stop, and needs no budget.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: turngate-intake}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/component: intake}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: turngate-state}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/component: state}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: turngate-pre-gates}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/component: pre-gates}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: turngate-agent}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/component: agent}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: turngate-compose}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/component: compose}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: turngate-verify}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/component: verify}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: turngate-post-gates}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/component: post-gates}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: turngate-console}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/component: console}}}

# The stages that keep no state. every-pod.yaml and every-worker.yaml fill in the rest.
apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-intake}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: intake}}
  template:
    metadata: {labels: {app.kubernetes.io/component: intake}}
    spec: {containers: [{name: turngate, args: [worker, intake, --policy, /policy/policy.yaml]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-pre-gates}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: pre-gates}}
  template:
    metadata: {labels: {app.kubernetes.io/component: pre-gates}}
    spec: {containers: [{name: turngate, args: [worker, pre-gates, --policy, /policy/policy.yaml]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-agent}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: agent}}
  template:
    metadata: {labels: {app.kubernetes.io/component: agent}}
    spec: {containers: [{name: turngate, args: [worker, agent, --policy, /policy/policy.yaml]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-compose}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: compose}}
  template:
    metadata: {labels: {app.kubernetes.io/component: compose}}
    spec: {containers: [{name: turngate, args: [worker, compose, --policy, /policy/policy.yaml]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-verify}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: verify}}
  template:
    metadata: {labels: {app.kubernetes.io/component: verify}}
    spec: {containers: [{name: turngate, args: [worker, verify, --policy, /policy/policy.yaml]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: turngate-post-gates}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: post-gates}}
  template:
    metadata: {labels: {app.kubernetes.io/component: post-gates}}
    spec: {containers: [{name: turngate, args: [worker, post-gates, --policy, /policy/policy.yaml]}]}

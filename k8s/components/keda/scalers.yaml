# A threshold is for one pod. `agent` takes each record at once, so its load shows in turns and not in lag.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: turngate-agent}
spec:
  scaleTargetRef: {name: turngate-agent}
  triggers:
    - metadata:
        query: sum(turngate_turns_in_flight{namespace="NAMESPACE", state=~"running|waiting"})
        threshold: "1000"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: turngate-intake}
spec:
  scaleTargetRef: {name: turngate-intake}
  triggers: [{metadata: {query: 'sum(turngate_lag_records{namespace="NAMESPACE", stage="intake"})', threshold: "500"}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: turngate-pre-gates}
spec:
  scaleTargetRef: {name: turngate-pre-gates}
  triggers: [{metadata: {query: 'sum(turngate_lag_records{namespace="NAMESPACE", stage="pre-gates"})', threshold: "500"}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: turngate-compose}
spec:
  scaleTargetRef: {name: turngate-compose}
  triggers: [{metadata: {query: 'sum(turngate_lag_records{namespace="NAMESPACE", stage="compose"})', threshold: "500"}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: turngate-verify}
spec:
  scaleTargetRef: {name: turngate-verify}
  triggers: [{metadata: {query: 'sum(turngate_lag_records{namespace="NAMESPACE", stage="verify"})', threshold: "500"}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: turngate-post-gates}
spec:
  scaleTargetRef: {name: turngate-post-gates}
  triggers: [{metadata: {query: 'sum(turngate_lag_records{namespace="NAMESPACE", stage="post-gates"})', threshold: "500"}}]

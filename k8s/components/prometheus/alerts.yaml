# Each alert has an entry in docs/monitoring.md. For a plain Prometheus rule file: sed '1,/^spec:/d' alerts.yaml
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: turngate}
spec:
  groups:
    - name: turngate
      rules:
        - alert: TurngateNotScraped
          expr: absent(up{job="turngate"})
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "Prometheus finds no Turngate worker."}

        - alert: TurngateStageDown
          expr: |
            count by (namespace, component) (last_over_time(up{job="turngate"}[1d]))
            unless count by (namespace, component) (up{job="turngate"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations: {summary: "No {{ $labels.component }} worker is up."}

        - alert: TurngateTurnsFailing
          expr: |
            sum by (namespace) (rate(turngate_turns_total{status="FAILED"}[10m]))
            / sum by (namespace) (rate(turngate_turns_total[10m])) > 0.05
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "{{ $value | humanizePercentage }} of turns fail."}

        - alert: TurngateModelFailing
          expr: |
            sum by (namespace, role) (rate(turngate_model_calls_total{outcome="error"}[5m]))
            / sum by (namespace, role) (rate(turngate_model_calls_total[5m])) > 0.25
          for: 3m
          labels: {severity: critical}
          annotations: {summary: "{{ $value | humanizePercentage }} of the {{ $labels.role }}'s model calls fail."}

        - alert: TurngateRestoreStuck
          expr: sum by (namespace) (turngate_partitions{state="restoring"}) > 0
          for: 10m
          labels: {severity: critical}
          annotations: {summary: "{{ $value }} partitions are being restored, and their contacts get no reply."}

        - alert: TurngateRecordsNearExpiry
          expr: max by (namespace, topic) (turngate_records_near_expiry) > 0
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "{{ $value }} records of {{ $labels.topic }} are unread at half of their retention."}

        - alert: TurngateRecordSetAside
          expr: sum by (namespace) (increase(turngate_records_set_aside_total[1h])) > 0
          labels: {severity: warning}
          annotations: {summary: "state has set a record aside, and its contact is sent nothing."}

        - alert: TurngatePartitionsUnstable
          expr: sum by (namespace) (increase(turngate_partition_recoveries_total[10m])) > 5
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "state keeps having to recover its partitions."}

        - alert: TurngateLagHigh
          expr: sum by (namespace, stage) (turngate_lag_records{stage!="intake-bulk"}) > 5000
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.stage }} is {{ $value }} records behind."}

        - alert: TurngateBulkStuck
          expr: |
            min by (namespace) (turngate_bulk_paused{component="intake"}) == 1
            and sum by (namespace) (turngate_lag_records{stage="intake-bulk"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations: {summary: "Nothing has been read from the bulk topic for 30 minutes."}

        - alert: TurngateRepliesSlow
          expr: histogram_quantile(0.95, sum by (namespace, le) (rate(turngate_reply_seconds_bucket[5m]))) > 30
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "One reply in twenty takes more than 30 seconds."}

        - alert: TurngateDraftsBlocked
          expr: |
            sum by (namespace) (rate(turngate_turns_total{status="POST_GATE_BLOCKED"}[15m]))
            / sum by (namespace) (rate(turngate_turns_total[15m])) > 0.1
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "{{ $value | humanizePercentage }} of turns end with their draft blocked."}

        # A counter first appears at 1, which `increase` misses. So the next two also look for a series that is new.
        - alert: TurngateOutcomeUnknown
          expr: |
            sum by (namespace, tool) (
              increase(turngate_actions_total{outcome="unknown"}[15m]) > 0
              or (turngate_actions_total{outcome="unknown"} > 0 unless turngate_actions_total offset 15m)
            )
          labels: {severity: warning}
          annotations: {summary: "A call to {{ $labels.tool }} may or may not have happened."}

        - alert: TurngateEventsUnreadable
          expr: |
            sum by (namespace, reason) (
              increase(turngate_unreadable_events_total[15m]) > 0
              or (turngate_unreadable_events_total > 0 unless turngate_unreadable_events_total offset 15m)
            )
          labels: {severity: warning}
          annotations: {summary: "Events are dead-lettered as {{ $labels.reason }}."}

        - alert: TurngateReviewWaiting
          expr: max by (namespace) (turngate_oldest_review_age_seconds) > 4 * 3600
          labels: {severity: warning}
          annotations: {summary: "A review has been open for {{ $value | humanizeDuration }}."}

        - alert: TurngateNotificationsFailing
          expr: sum by (namespace, destination) (increase(turngate_notifier_deliveries_total{outcome="error"}[5m])) > 0
          for: 10m
          labels: {severity: critical}
          annotations: {summary: "Urgent reviews are not reaching {{ $labels.destination }}."}

        - alert: TurngatePoliciesDiffer
          expr: count by (namespace) (count by (namespace, hash) (turngate_policy_info)) > 1
          for: 30m
          labels: {severity: warning}
          annotations: {summary: "Workers run {{ $value }} different policies."}

        - alert: TurngatePolicyDoesNotLoad
          expr: max by (namespace) (turngate_policy_faults) > 0
          for: 2m
          labels: {severity: warning}
          annotations: {summary: "The policy, or a tenant's part of it, does not load."}

        - alert: TurngateWorkersDisagree
          expr: sum by (namespace) (increase(turngate_policy_disagreements_total[5m])) > 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "Stages keep gating a tenant's turns under different revisions."}

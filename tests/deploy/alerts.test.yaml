# For `promtool test rules`. Beside the series that should fire an alert, each case has one that should not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="turngate", component="agent"}', values: 1x5 stale}
      - {series: 'up{job="other"}', values: 1x30}
    alert_rule_test:
      - {alertname: TurngateNotScraped, eval_time: 9m}
      - alertname: TurngateNotScraped
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: turngate}
            exp_annotations: {summary: Prometheus finds no Turngate worker.}

  - interval: 1m
    input_series:
      - {series: 'up{job="turngate", component="agent", pod="deleted"}', values: 1x5 stale}
      - {series: 'up{job="turngate", component="state", pod="crashing"}', values: 1x5 0x20}
      - {series: 'up{job="turngate", component="verify", pod="crashing"}', values: 0x30}
      - {series: 'up{job="turngate", component="verify", pod="well"}', values: 1x30}
    alert_rule_test:
      - {alertname: TurngateStageDown, eval_time: 7m}
      - alertname: TurngateStageDown
        eval_time: 20m
        exp_alerts:
          - {exp_labels: {severity: critical, component: agent}, exp_annotations: {summary: No agent worker is up.}}
          - {exp_labels: {severity: critical, component: state}, exp_annotations: {summary: No state worker is up.}}

  - interval: 1m
    input_series:
      - {series: 'turngate_turns_total{namespace="bad", status="SENT"}', values: 0+70x60}
      - {series: 'turngate_turns_total{namespace="bad", status="FAILED"}', values: 0+10x60}
      - {series: 'turngate_turns_total{namespace="bad", status="POST_GATE_BLOCKED"}', values: 0+20x60}
      - {series: 'turngate_turns_total{namespace="good", status="PRE_GATE_BLOCKED"}', values: 0+90x60}
      - {series: 'turngate_turns_total{namespace="good", status="FAILED"}', values: 0+3x60}
      - {series: 'turngate_turns_total{namespace="good", status="POST_GATE_BLOCKED"}', values: 0+7x60}
      - {series: 'turngate_model_calls_total{role="agent", outcome="ok"}', values: 0+9x60}
      - {series: 'turngate_model_calls_total{role="agent", outcome="error"}', values: 0+1x60}
      - {series: 'turngate_model_calls_total{role="verifier", outcome="error"}', values: 0+1x60}
      - {series: 'turngate_reply_seconds_bucket{namespace="bad", le="30.0"}', values: 0+90x60}
      - {series: 'turngate_reply_seconds_bucket{namespace="bad", le="60.0"}', values: 0+100x60}
      - {series: 'turngate_reply_seconds_bucket{namespace="bad", le="+Inf"}', values: 0+100x60}
      - {series: 'turngate_reply_seconds_bucket{namespace="good", le="30.0"}', values: 0+97x60}
      - {series: 'turngate_reply_seconds_bucket{namespace="good", le="60.0"}', values: 0+100x60}
      - {series: 'turngate_reply_seconds_bucket{namespace="good", le="+Inf"}', values: 0+100x60}
    alert_rule_test:
      - alertname: TurngateTurnsFailing
        eval_time: 30m
        exp_alerts: [{exp_labels: {severity: critical, namespace: bad}, exp_annotations: {summary: 10% of turns fail.}}]
      - alertname: TurngateDraftsBlocked
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: bad}
            exp_annotations: {summary: 20% of turns end with their draft blocked.}
      - alertname: TurngateModelFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, role: verifier}
            exp_annotations: {summary: 100% of the verifier's model calls fail.}
      - alertname: TurngateRepliesSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: bad}
            exp_annotations: {summary: One reply in twenty takes more than 30 seconds.}

  - interval: 1m
    input_series:
      - {series: 'turngate_partitions{namespace="bad", state="restoring"}', values: 4x60}
      - {series: 'turngate_partitions{namespace="good", state="restoring"}', values: 0x25 4x35}
      - {series: 'turngate_partitions{namespace="good", state="ready"}', values: 8x60}
      - {series: 'turngate_partition_recoveries_total{namespace="bad"}', values: 0+1x60}
      - {series: 'turngate_partition_recoveries_total{namespace="good"}', values: 0x20 24x40}
      - {series: 'turngate_lag_records{stage="state", pod="a"}', values: 3000x60}
      - {series: 'turngate_lag_records{stage="state", pod="b"}', values: 3000x60}
      - {series: 'turngate_lag_records{stage="intake-bulk"}', values: 900000x60}
      - {series: 'turngate_bulk_paused{component="intake"}', values: 1x35 0 1x20}
      - {series: 'turngate_bulk_paused{component="state"}', values: 0x60}
      - {series: 'turngate_oldest_review_age_seconds{pod="a"}', values: 10800x10 18000x50}
      - {series: 'turngate_oldest_review_age_seconds{pod="b"}', values: 10800x60}
      - {series: 'turngate_policy_info{namespace="bad", hash="old"}', values: 1x60}
      - {series: 'turngate_policy_info{namespace="bad", hash="new"}', values: 1x60}
      - {series: 'turngate_policy_info{namespace="good", hash="new", pod="a"}', values: 1x60}
      - {series: 'turngate_policy_info{namespace="good", hash="new", pod="b"}', values: 1x60}
    alert_rule_test:
      - alertname: TurngateRestoreStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: bad}
            exp_annotations: {summary: "4 partitions are being restored, and their contacts get no reply."}
      - alertname: TurngatePartitionsUnstable
        eval_time: 29m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: bad}
            exp_annotations: {summary: state keeps having to recover its partitions.}
      - alertname: TurngateLagHigh
        eval_time: 30m
        exp_alerts:
          - {exp_labels: {severity: warning, stage: state}, exp_annotations: {summary: state is 6000 records behind.}}
      - alertname: TurngateBulkStuck
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Nothing has been read from the bulk topic for 30 minutes.}
      - {alertname: TurngateBulkStuck, eval_time: 50m}
      - {alertname: TurngateReviewWaiting, eval_time: 5m}
      - alertname: TurngateReviewWaiting
        eval_time: 30m
        exp_alerts: [{exp_labels: {severity: warning}, exp_annotations: {summary: A review has been open for 5h 0m 0s.}}]
      - alertname: TurngatePoliciesDiffer
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: bad}
            exp_annotations: {summary: Workers run 2 different policies.}

  - interval: 1m
    input_series:
      - {series: 'turngate_actions_total{tool="first", outcome="unknown"}', values: _x25 1x35}
      - {series: 'turngate_actions_total{tool="again", outcome="unknown"}', values: 1x25 2x35}
      - {series: 'turngate_actions_total{tool="long-ago", outcome="unknown"}', values: 1x60}
      - {series: 'turngate_actions_total{tool="busy", outcome="ok"}', values: _x25 1+1x35}
      - {series: 'turngate_unreadable_events_total{reason="TOO_LARGE"}', values: _x25 1x35}
      - {series: 'turngate_unreadable_events_total{reason="UNKNOWN_TENANT"}', values: _x25 0x35}
    alert_rule_test:
      - alertname: TurngateOutcomeUnknown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, tool: first}
            exp_annotations: {summary: A call to first may or may not have happened.}
          - exp_labels: {severity: warning, tool: again}
            exp_annotations: {summary: A call to again may or may not have happened.}
      - {alertname: TurngateOutcomeUnknown, eval_time: 50m}
      - alertname: TurngateEventsUnreadable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, reason: TOO_LARGE}
            exp_annotations: {summary: Events are dead-lettered as TOO_LARGE.}
      - {alertname: TurngateEventsUnreadable, eval_time: 50m}

  - interval: 1m
    input_series:
      - {series: 'turngate_records_set_aside_total{namespace="bad", topic="changelog"}', values: 0x5 1x5}
      - {series: 'turngate_records_set_aside_total{namespace="well", topic="changelog"}', values: 0x10}
    alert_rule_test:
      - alertname: TurngateRecordSetAside
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: bad}
            exp_annotations: {summary: "state has set a record aside, and its contact is sent nothing."}

  - interval: 1m
    input_series:
      - {series: 'turngate_records_near_expiry{topic="bulk", pod="a"}', values: 7x30}
      - {series: 'turngate_records_near_expiry{topic="bulk", pod="b"}', values: 7x30}
      - {series: 'turngate_records_near_expiry{topic="inbound", pod="a"}', values: 3 3 0x30}
    alert_rule_test:
      - alertname: TurngateRecordsNearExpiry
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, topic: bulk}
            exp_annotations: {summary: 7 records of bulk are unread at half of their retention.}

  - interval: 1m
    input_series:
      - {series: 'turngate_policy_faults{namespace="bad"}', values: 1x10}
      - {series: 'turngate_policy_faults{namespace="mended"}', values: 1 1 0x10}
      - {series: 'turngate_policy_disagreements_total{namespace="bad"}', values: 0+1x10}
      - {series: 'turngate_policy_disagreements_total{namespace="slow-roll-out"}', values: 0 1x10}
    alert_rule_test:
      - alertname: TurngatePolicyDoesNotLoad
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: bad}
            exp_annotations: {summary: "The policy, or a tenant's part of it, does not load."}
      - alertname: TurngateWorkersDisagree
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: bad}
            exp_annotations: {summary: "Stages keep gating a tenant's turns under different revisions."}

  - interval: 1m
    input_series:
      - {series: 'turngate_notifier_deliveries_total{destination="slack", outcome="error"}', values: 0+1x20}
      - {series: 'turngate_notifier_deliveries_total{destination="webhook", outcome="error"}', values: 0 3x20}
      - {series: 'turngate_notifier_deliveries_total{destination="webhook", outcome="ok"}', values: 0+1x20}
    alert_rule_test:
      - alertname: TurngateNotificationsFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, destination: slack}
            exp_annotations: {summary: Urgent reviews are not reaching slack.}

# Prometheus rules for msgx. docs/runbook.md has an entry under each rule's name.
# They expect the leader and its standbys to be scraped as the job "msgx".
# What a standby cannot know is NaN, which passes no comparison here.
groups:
  - name: msgx
    rules:
      - alert: MsgxNoLeader
        expr: absent(msgx_leader == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No instance leads, so no message is applied."
          runbook: docs/runbook.md#msgxnoleader
      - alert: MsgxInstanceDown
        expr: up{job="msgx"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          runbook: docs/runbook.md#msgxinstancedown
      - alert: MsgxStoreUnavailable
        expr: msgx_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The store does not answer, so nothing is committed."
          runbook: docs/runbook.md#msgxstoreunavailable
      - alert: MsgxMailboxUnavailable
        expr: msgx_mailbox_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The mailbox cannot be read."
          runbook: docs/runbook.md#msgxmailboxunavailable
      - alert: MsgxIntakeHalted
        expr: msgx_intake_halted == 1
        labels: { severity: critical }
        annotations:
          summary: "The mailbox's ids ran backwards, so intake has stopped."
          runbook: docs/runbook.md#msgxintakehalted
      - alert: MsgxIntakePaused
        expr: msgx_intake_paused == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Intake is paused."
          runbook: docs/runbook.md#msgxintakepaused
      - alert: MsgxBacklogOld
        expr: msgx_pipeline_backlog_oldest_unprocessed_seconds > 120
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The oldest message has waited {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#msgxbacklogold
      - alert: MsgxWatermarkFallingBehind
        expr: msgx_pipeline_watermark_lag > 1000 and deriv(msgx_pipeline_watermark_lag[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The watermark is {{ $value }} ids behind, and losing ground."
          runbook: docs/runbook.md#msgxwatermarkfallingbehind
      - alert: MsgxTargetBehind
        expr: msgx_lane_lag_seconds{target!="marks"} > 60
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.target }} is {{ $value | humanizeDuration }} behind."
          runbook: docs/runbook.md#msgxtargetbehind
      - alert: MsgxRedisBehind
        expr: msgx_redis_lag_seconds > 60
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Redis is {{ $value | humanizeDuration }} behind."
          runbook: docs/runbook.md#msgxredisbehind
      - alert: MsgxDeadLetters
        expr: msgx_dead_letters > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} messages are dead letters."
          runbook: docs/runbook.md#msgxdeadletters
      - alert: MsgxDeadDeliveries
        expr: msgx_dead_deliveries > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} records were rejected for good."
          runbook: docs/runbook.md#msgxdeaddeliveries
      - alert: MsgxMarksBehind
        expr: msgx_pipeline_backfill_oldest_unmarked_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Rows have waited {{ $value | humanizeDuration }} for their marks."
          runbook: docs/runbook.md#msgxmarksbehind
      - alert: MsgxMarksAbandoned
        expr: delta(msgx_pipeline_backfill_abandoned[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Rows were given up unmarked."
          runbook: docs/runbook.md#msgxmarksabandoned
      - alert: MsgxLateRows
        expr: increase(msgx_pipeline_late_arrival_detected_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Rows were committed after their holes had been released."
          runbook: docs/runbook.md#msgxlaterows
      - alert: MsgxManyHoles
        expr: increase(msgx_pipeline_hole_aged_out_total[15m]) > 100
        labels: { severity: warning }
        annotations:
          summary: "Many mailbox ids never got a row."
          runbook: docs/runbook.md#msgxmanyholes
      - alert: MsgxRequestTimedOut
        expr: msgx_alerts_open{type="request_timed_out"} > 0
        labels: { severity: warning }
        annotations:
          summary: "The AODB did not answer a request."
          runbook: docs/runbook.md#msgxrequesttimedout
      - alert: MsgxForeignMarks
        expr: msgx_alerts_open{type="foreign_mark"} > 0
        labels: { severity: warning }
        annotations:
          summary: "Something else marks the mailbox's rows."
          runbook: docs/runbook.md#msgxforeignmarks
      - alert: MsgxJobFailed
        expr: msgx_job_failed == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The job {{ $labels.name }} keeps failing."
          runbook: docs/runbook.md#msgxjobfailed
      - alert: MsgxJobSilent
        expr: msgx_job_heartbeat_age_seconds{name!="PROJECTION_REBUILD"} > 26 * 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The daily job {{ $labels.name }} has shown no sign of life for over a day."
          runbook: docs/runbook.md#msgxjobsilent
      - alert: MsgxClockSkew
        expr: abs(msgx_clock_skew_seconds) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The engine clock is {{ $value | humanizeDuration }} from the wall clock."
          runbook: docs/runbook.md#msgxclockskew

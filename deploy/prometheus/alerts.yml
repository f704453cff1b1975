# docs/monitoring.md says what to do about each.
groups:
  - name: telecast
    rules:
      - alert: TelecastDown
        expr: up{job="telecast"} == 0
        for: 2m
      - alert: TelecastBrokerDown
        expr: telecast_broker_up == 0
        for: 1m
      - alert: TelecastNoWorker
        expr: telecast_queue_consumers == 0
        for: 1m
      - alert: TelecastBacklog
        expr: telecast_queue_backlog > 1500
        for: 3m
      - alert: TelecastSilent
        expr: telecast_heartbeat_age_seconds > 60
        for: 2m
      - alert: TelecastStalled
        expr: >-
          telecast_oldest_due_delivery_seconds > 120
          unless on (bot) sum by (bot) (increase(telecast_requests_total[2m])) > 0
          unless on (bot) telecast_bot_hold_seconds > 0
        for: 1m
      - alert: TelecastLongHold
        expr: telecast_bot_hold_seconds > 600
      - alert: TelecastUnreachable
        expr: >-
          sum by (bot) (increase(telecast_requests_total{outcome="accepted"}[2m])) == 0
          and on (bot) max_over_time(telecast_bot_hold_seconds[1m]) > 0
          and on (bot) telecast_bot_hold_seconds <= 30
        for: 3m
      - alert: TelecastTokenRevoked
        expr: telecast_bot_token_revoked == 1
      - alert: TelecastWebhookFailing
        expr: telecast_bot_webhook_failing == 1
        for: 5m
      - alert: TelecastDiskLow
        expr: telecast_disk_free_bytes < 500 * 2^20
      - alert: TelecastBackupMissing
        expr: >-
          (telecast_backup_age_seconds > 26 * 3600 or telecast_backup_failing == 1)
          and telecast_backup_nightly == 1
        for: 15m
      - alert: TelecastRunPaused
        expr: telecast_open_runs{state="paused", reason!="staff"} > 0
      - alert: TelecastUnknownDeliveries
        expr: sum by (bot) (increase(telecast_requests_total{outcome="unknown"}[15m])) > 20
      - alert: TelecastTimeLimit
        expr: increase(telecast_worker_time_limit_hits_total[15m]) > 0

rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a backlog must last three minutes
    interval: 1m
    input_series:
      - {series: 'telecast_queue_backlog{queue="fast"}', values: 2000 2000 0 2000x5}
      - {series: 'telecast_queue_backlog{queue="slow"}', values: 1500x8}
    alert_rule_test:
      - {eval_time: 5m, alertname: TelecastBacklog, exp_alerts: []}
      - {eval_time: 6m, alertname: TelecastBacklog, exp_alerts: [exp_labels: {queue: fast}]}

  - name: a long run and a hold are not a stall
    interval: 1m
    input_series:
      - {series: 'telecast_oldest_due_delivery_seconds{bot="busy"}', values: 0+60x10}
      - {series: 'telecast_oldest_due_delivery_seconds{bot="held"}', values: 0+60x10}
      - {series: 'telecast_oldest_due_delivery_seconds{bot="stuck"}', values: 0+60x10}
      - {series: 'telecast_requests_total{bot="busy",outcome="accepted"}', values: 0+1800x10}
      - {series: 'telecast_requests_total{bot="busy",outcome="unknown"}', values: 0+5x10}
      - {series: 'telecast_requests_total{bot="stuck",outcome="accepted"}', values: 7x10}
      - {series: 'telecast_requests_total{bot="held",outcome="accepted"}', values: 7x10}
      - {series: 'telecast_requests_total{bot="cut",outcome="accepted"}', values: 7x10}
      - {series: 'telecast_bot_hold_seconds{bot="held"}', values: 9000x10}
      - {series: 'telecast_bot_hold_seconds{bot="cut"}', values: 20x10}
      - {series: 'telecast_bot_hold_seconds{bot="stuck"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: TelecastStalled, exp_alerts: [exp_labels: {bot: stuck}]}
      - {eval_time: 9m, alertname: TelecastLongHold, exp_alerts: [exp_labels: {bot: held}]}
      - {eval_time: 9m, alertname: TelecastUnreachable, exp_alerts: [exp_labels: {bot: cut}]}
      - {eval_time: 9m, alertname: TelecastUnknownDeliveries, exp_alerts: [exp_labels: {bot: busy}]}

  - name: a backup is missed only where one is made each night
    interval: 1m
    input_series:
      - {series: 'telecast_backup_age_seconds{instance="old"}', values: 100000x20}
      - {series: 'telecast_backup_age_seconds{instance="fresh"}', values: 80000x20}
      - {series: 'telecast_backup_age_seconds{instance="off"}', values: 100000x20}
      - {series: 'telecast_backup_nightly{instance="old"}', values: 1x20}
      - {series: 'telecast_backup_nightly{instance="fresh"}', values: 1x20}
      - {series: 'telecast_backup_nightly{instance="off"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 16m, alertname: TelecastBackupMissing, exp_alerts: [exp_labels: {instance: old}]}

  - name: the parts
    interval: 1m
    input_series:
      - {series: 'up{job="telecast"}', values: 0x5}
      - {series: telecast_broker_up, values: 0x5}
      - {series: 'telecast_queue_consumers{queue="fast"}', values: 1x5}
      - {series: 'telecast_queue_consumers{queue="send"}', values: 0x5}
      - {series: 'telecast_heartbeat_age_seconds{name="sweep"}', values: 2x5}
      - {series: 'telecast_heartbeat_age_seconds{name="beat"}', values: 0+60x5}
      - {series: 'telecast_bot_token_revoked{bot="a"}', values: 1x5}
      - {series: 'telecast_open_runs{state="paused",reason="staff"}', values: 1x5}
      - {series: 'telecast_open_runs{state="paused",reason="content"}', values: 1x5}
      - {series: 'telecast_worker_time_limit_hits_total{worker="w"}', values: 0 0 1 1 1 1}
    alert_rule_test:
      - {eval_time: 5m, alertname: TelecastDown, exp_alerts: [exp_labels: {job: telecast}]}
      - {eval_time: 5m, alertname: TelecastBrokerDown, exp_alerts: [exp_labels: {}]}
      - {eval_time: 5m, alertname: TelecastNoWorker, exp_alerts: [exp_labels: {queue: send}]}
      - {eval_time: 5m, alertname: TelecastSilent, exp_alerts: [exp_labels: {name: beat}]}
      - {eval_time: 5m, alertname: TelecastTokenRevoked, exp_alerts: [exp_labels: {bot: a}]}
      - {eval_time: 5m, alertname: TelecastTimeLimit, exp_alerts: [exp_labels: {worker: w}]}
      - eval_time: 5m
        alertname: TelecastRunPaused
        exp_alerts: [exp_labels: {state: paused, reason: content}]

  - name: a failing webhook and a filling disk
    interval: 1m
    input_series:
      - {series: 'telecast_bot_webhook_failing{bot="broken"}', values: 1x6}
      - {series: 'telecast_bot_webhook_failing{bot="blip"}', values: 0x4 1 1}
      - {series: 'telecast_disk_free_bytes{folder="/small"}', values: 400000000x6}
      - {series: 'telecast_disk_free_bytes{folder="/large"}', values: 600000000x6}
    alert_rule_test:
      - {eval_time: 6m, alertname: TelecastWebhookFailing, exp_alerts: [exp_labels: {bot: broken}]}
      - {eval_time: 6m, alertname: TelecastDiskLow, exp_alerts: [exp_labels: {folder: /small}]}

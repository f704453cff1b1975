global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: telecast
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets: ["web:8000"]

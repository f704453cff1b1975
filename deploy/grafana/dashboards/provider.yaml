apiVersion: 1
providers:
  - {name: Telecast, options: {path: /etc/grafana/provisioning/dashboards}}

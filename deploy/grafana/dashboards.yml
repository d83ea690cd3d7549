apiVersion: 1
providers:
  - { name: Couponry, type: file, options: { path: /etc/grafana/dashboards } }

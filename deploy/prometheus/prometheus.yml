# For docker-compose.yml. Elsewhere, give the job the same name: the alerts and the dashboard select by it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: couponry
    # A name has an address for each replica.
    dns_sd_configs:
      - { names: [engine, admin, distribution, discovery], type: A, port: 8082 }

# For a Prometheus in the cluster that runs deploy/kubernetes.
rule_files: [alerts.yml]

scrape_configs:
  - job_name: couponry
    scrape_interval: 15s
    kubernetes_sd_configs:
      - role: pod
        selectors: [{ role: pod, label: app.kubernetes.io/part-of=couponry }]
    relabel_configs:
      - { action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: ops }
      - { target_label: instance, source_labels: [__meta_kubernetes_pod_name] }

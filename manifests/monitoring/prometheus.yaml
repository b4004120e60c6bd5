# A complete configuration for a Prometheus in the cluster, or the parts to add to yours.
# Its ServiceAccount needs to list and watch pods in muster-system.
rule_files:
  - alerts.yaml

scrape_configs:
  - job_name: muster
    scrape_interval: 30s
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [muster-system]
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: muster;status
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance

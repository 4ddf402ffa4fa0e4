global: {scrape_interval: 15s, evaluation_interval: 15s}
rule_files: [/tmp/alerts.yaml]
scrape_configs:
  - job_name: turngate
    dns_sd_configs:  # A service's name gives the address of each of its containers.
      - names: [intake, state, pre-gates, agent, compose, verify, post-gates, console]
        type: A
        port: 9464
        refresh_interval: 10s
    relabel_configs:
      - {target_label: component, source_labels: [__meta_dns_name]}
      - {target_label: namespace, replacement: compose}

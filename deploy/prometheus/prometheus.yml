# Scrapes a daemon that was started with --http 127.0.0.1:9654. The rules expect this job name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tensord
    static_configs:
      - targets: ["127.0.0.1:9654"]

# promtool test rules alerts_test.yml: every alert fires for the sick daemon, and none for the healthy one.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tensord", instance="sick"}', values: 0x20}
      - {series: 'up{job="tensord", instance="healthy"}', values: 1x20}
      - {series: 'tensord_restarts_total{instance="sick"}', values: 0x15 1x4}
      - {series: 'tensord_restarts_total{instance="healthy"}', values: 1x20}
      - {series: 'tensord_uptime_seconds{instance="healthy"}', values: 0+60x20}
      - {series: 'tensord_reload_failed{instance="sick"}', values: 0x15 1x4}
      - {series: 'tensord_reload_failed{instance="healthy"}', values: 1x5 0x14}
      - {series: 'tensord_disk_failures_total{instance="sick"}', values: 0x15 1x4}
      - {series: 'tensord_disk_failures_total{instance="healthy"}', values: 1x20}
      - {series: 'tensord_faults_total{instance="sick"}', values: 0x15 1x4}
      - {series: 'tensord_faults_total{instance="healthy"}', values: 1x20}
      - {series: 'tensord_requests_total{instance="sick", op="add", code="ok"}', values: 0+1000x20}
      - {series: 'tensord_requests_total{instance="sick", op="svd", code="overloaded"}', values: 0+20x20}
      - {series: 'tensord_requests_total{instance="healthy", op="add", code="ok"}', values: 0+1000x20}
      - {series: 'tensord_requests_total{instance="healthy", op="svd", code="overloaded"}', values: 0+5x20}
      - {series: 'tensord_queue_seconds_bucket{instance="sick", op="add", le="0.1"}', values: 0+80x20}
      - {series: 'tensord_queue_seconds_count{instance="sick", op="add"}', values: 0+100x20}
      - {series: 'tensord_queue_seconds_bucket{instance="healthy", op="add", le="0.1"}', values: 0+95x20}
      - {series: 'tensord_queue_seconds_count{instance="healthy", op="add"}', values: 0+100x20}
      - {series: 'tensord_memory_used_bytes{instance="sick"}', values: 65x20}
      - {series: 'tensord_memory_fragmented_bytes{instance="sick"}', values: 30x20}
      - {series: 'tensord_memory_fragmented_bytes{instance="healthy"}', values: 1x20}
      - {series: 'tensord_memory_limit_bytes{instance="sick"}', values: 100x20}
      - {series: 'tensord_memory_used_bytes{instance="healthy"}', values: 85x20}
      - {series: 'tensord_memory_limit_bytes{instance="healthy"}', values: 100x20}
      - {series: 'tensord_connections{instance="sick"}', values: 95x20}
      - {series: 'tensord_connections_limit{instance="sick"}', values: 100x20}
      - {series: 'tensord_connections{instance="healthy"}', values: 85x20}
      - {series: 'tensord_connections_limit{instance="healthy"}', values: 100x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{instance="sick"}', value: 9}

  # The whole container was killed, so no supervisor lived to count the restart.
  - interval: 1m
    input_series:
      - {series: 'tensord_restarts_total{instance="killed"}', values: 0x20}
      - {series: 'tensord_uptime_seconds{instance="killed"}', values: 0+60x14 stale 20+60x4}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TensordRestarted"}', value: 1}

groups:
  - name: tensord
    rules:
      - alert: TensordDown
        expr: up{job="tensord"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      # When the supervisor dies too, as in a container that runs out of memory, only the uptime shows it.
      - alert: TensordRestarted
        expr: increase(tensord_restarts_total[10m]) > 0 or resets(tensord_uptime_seconds[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted and lost what --data-dir does not keep; see its log, or whether its container was killed."

      - alert: TensordKernelFaults
        expr: increase(tensord_faults_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A kernel crashed on {{ $labels.instance }}; its log has the op and the shapes."

      - alert: TensordReloadFailed
        expr: tensord_reload_failed > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves an old model because the new file is broken, and would not start again."

      - alert: TensordDiskFailing
        expr: increase(tensord_disk_failures_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes because the disk of --data-dir is full or failing."

      - alert: TensordOverloaded
        expr: >-
          sum without (op, code) (rate(tensord_requests_total{code="overloaded"}[5m]))
          / sum without (op, code) (rate(tensord_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses over 1% of requests for lack of queue or memory."

      - alert: TensordQueueSlow
        expr: >-
          sum without (op, le) (rate(tensord_queue_seconds_bucket{le="0.1"}[5m]))
          / sum without (op) (rate(tensord_queue_seconds_count[5m])) < 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 10% of requests on {{ $labels.instance }} wait more than 100 ms to start."

      - alert: TensordMemoryNearlyFull
        expr: (tensord_memory_used_bytes + tensord_memory_fragmented_bytes) / tensord_memory_limit_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses over 90% of --max-memory, and evicts nothing."

      - alert: TensordConnectionsNearlyFull
        expr: tensord_connections / tensord_connections_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has over 90% of --max-connections open."

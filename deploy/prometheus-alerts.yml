# Alert rules for `desilt auto --listen`, scraped as the job "desilt". See docs/auto.md.
groups:
  - name: desilt
    rules:
      - alert: DesiltDown
        expr: up{job="desilt"} == 0 or absent(up{job="desilt"})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Desilt does not answer, so small files are piling up.

      - alert: DesiltStalled
        expr: increase(desilt_cycles_total[2h]) == 0 and time() - process_start_time_seconds > 2 * 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Desilt on {{ $labels.instance }} has finished no cycle in two hours.

      - alert: DesiltTableFailing
        expr: desilt_table_failures >= 3
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.action }} of {{ $labels.table }} has failed {{ $value }} times in a row."
          description: The reason is in the log and at /status.

      - alert: DesiltBudgetTooSmall
        expr: desilt_table_deferred_bytes > 0
        for: 12h
        labels:
          severity: info
        annotations:
          summary: Work on {{ $labels.table }} has not fitted in the budget for 12 hours.

      - alert: DesiltSmallFilesPilingUp
        expr: desilt_table_worst_partition_small_files > 1000
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A partition of {{ $labels.table }} has {{ $value }} small files.
          description: /status says whether compaction is held, skipped, deferred or failing.

      - alert: DesiltTableAlert
        expr: desilt_table_alert{kind=~"small-files|direct-lake-limit"} == 1
        for: 6h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.table }} has the health alert {{ $labels.kind }}."
          description: desilt why names the writer at fault.

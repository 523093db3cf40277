# docs/operations.md says what to do for each. Under `spec` is a plain Prometheus rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sluice
spec:
  groups:
    - name: sluice-services
      rules:
        - alert: SluiceServiceDown
          expr: |
            max by (namespace, job) (up{job=~"sluice-.+"}) == 0
              or absent(up{job="sluice-fetcher"}) or absent(up{job="sluice-normalizer"}) or absent(up{job="sluice-loader"})
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "No pod of {{ $labels.job }} answers."}

        # A service leaves out the metrics that it cannot read.
        - alert: SluiceDatabaseUnreachable
          expr: up{job="sluice-fetcher"} == 1 unless on (namespace, pod) sluice_last_success_timestamp_seconds
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "{{ $labels.pod }} cannot read PostgreSQL."}

        - alert: SluiceQueueUnreachable
          expr: up{job=~"sluice-.+"} == 1 unless on (namespace, pod) sluice_backlog_messages
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "{{ $labels.pod }} cannot read NATS."}

        - alert: SluiceBacklog
          expr: max by (namespace, stage) (sluice_backlog_messages) > 100
          for: 30m
          labels: {severity: warning}
          annotations: {summary: "{{ $value }} messages wait for the {{ $labels.stage }}s."}

        - alert: SluiceFileRefused
          expr: max by (namespace, file) (sluice_file_refused) == 1
          for: 2m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.file }} is broken. Its last good version runs until the pod restarts."}

    # Every fetcher reports the same state for a task, hence the max.
    - name: sluice-tasks
      rules:
        - alert: SluiceTaskFailing
          expr: max by (namespace, pipeline, task) (sluice_failed_runs) == 1
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.pipeline }} {{ $labels.task }} keeps failing."}

        - alert: SluiceRunHeld
          expr: max by (namespace, pipeline, task) (sluice_held_runs) == 1
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "The last run of {{ $labels.pipeline }} {{ $labels.task }} is held."}

        # 26 hours suits a daily schedule. A task that has never succeeded reports 0.
        - alert: SluiceTaskStale
          expr: time() - max by (namespace, pipeline, task) (sluice_last_success_timestamp_seconds) > 26 * 3600
          for: 1h
          labels: {severity: critical}
          annotations: {summary: "{{ $labels.pipeline }} {{ $labels.task }} has not succeeded in 26 hours."}

        - alert: SluiceRunStuck
          expr: |
            max by (namespace, pipeline, task) (sluice_open_run_seconds) > 3600
              unless sum by (namespace, pipeline, task) (increase(sluice_records_total[30m])) > 0
              unless sum by (namespace, pipeline, task) (increase(sluice_pages_repeated_total[30m])) > 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "A run of {{ $labels.pipeline }} {{ $labels.task }} has committed nothing for 30 minutes."}

        - alert: SluiceRecordsRejected
          # A new loader's series may begin above 0, which increase does not count.
          expr: |
            sum by (namespace, pipeline, task) (
              increase(sluice_records_total{outcome="rejected"}[1h]) > 0
                or (sluice_records_total{outcome="rejected"} > 0 unless sluice_records_total{outcome="rejected"} offset 1h))
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.pipeline }} {{ $labels.task }} has rejected records in the last hour."}

apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: sluice
spec:
  selector:
    matchLabels: {app.kubernetes.io/part-of: sluice}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 30s
      # The rules expect the jobs sluice-fetcher, sluice-normalizer and sluice-loader.
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_name]
          targetLabel: job
          replacement: sluice-$1

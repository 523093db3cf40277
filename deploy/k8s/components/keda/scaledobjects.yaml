# The endpoint must be a headless Service: KEDA asks the consumer's leader, at
# SERVER_NAME.ENDPOINT. The streams are named after SLUICE_NAMESPACE.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: normalizer
spec:
  scaleTargetRef: {name: normalizer}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats.sluice.svc.cluster.local:8222
        account: $G
        stream: SLUICE_RAW
        consumer: normalizer
        lagThreshold: "32" # pages for each replica
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: loader
spec:
  scaleTargetRef: {name: loader}
  # Never 0: loaders also close runs, which puts nothing in their queue.
  minReplicaCount: 1
  # An outage of the database looks like a backlog, so this many must fit in
  # max_connections. With one more in a rollout, 6 loaders of 7 connections and
  # 3 fetchers of 14 take 84 of PostgreSQL's default 100.
  maxReplicaCount: 5
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats.sluice.svc.cluster.local:8222
        account: $G
        stream: SLUICE_ROWS
        consumer: loader
        lagThreshold: "16" # batches for each replica

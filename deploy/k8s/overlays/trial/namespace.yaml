apiVersion: v1
kind: Namespace
metadata:
  name: sluice
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# The trial's NATS takes no credentials, so other namespaces reach only its monitoring port, for KEDA.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: servers
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [nats, postgres]}
  ingress:
    - from: [{podSelector: {}}]
    - from: [{namespaceSelector: {}}]
      ports: [{port: 8222}]

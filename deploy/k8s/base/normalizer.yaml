apiVersion: apps/v1
kind: Deployment
metadata:
  name: normalizer
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: normalizer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: normalizer}
    spec:
      containers:
        - name: main
          image: sluice-normalizer
          args: [--workers=2]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: normalizer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: normalizer}

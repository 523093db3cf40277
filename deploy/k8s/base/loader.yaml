apiVersion: apps/v1
kind: Deployment
metadata:
  name: loader
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: loader}
  template:
    metadata:
      labels: {app.kubernetes.io/name: loader}
    spec:
      containers:
        - name: main
          image: sluice-loader
          args: [--workers=4] # and three more connections to PostgreSQL
          env:
            - {name: SLUICE_DB_FILE, value: /etc/sluice/db/url}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: db, mountPath: /etc/sluice/db, readOnly: true}
      volumes:
        - name: db
          secret: {secretName: sluice-db}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: loader
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: loader}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: fetcher
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: fetcher}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fetcher}
    spec:
      containers:
        - name: main
          image: sluice-fetcher
          args: [/etc/sluice/pipeline/pipeline.yaml]
          env:
            - {name: SLUICE_DB_FILE, value: /etc/sluice/db/url}
            # Without a token the console is closed, and the probes and metrics still answer.
            - name: SLUICE_CONSOLE_TOKEN
              valueFrom:
                secretKeyRef: {name: sluice-console, key: console-token, optional: true}
            - name: SLUICE_DATASETS_TOKEN
              valueFrom:
                secretKeyRef: {name: sluice-console, key: datasets-token, optional: true}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          # Whole folders: a file mounted by subPath is never updated.
          volumeMounts:
            - {name: pipeline, mountPath: /etc/sluice/pipeline, readOnly: true}
            - {name: source, mountPath: /etc/sluice/source, readOnly: true}
            - {name: db, mountPath: /etc/sluice/db, readOnly: true}
            - {name: downloads, mountPath: /tmp}
      volumes:
        - name: pipeline
          configMap: {name: sluice-pipeline}
        - name: source
          secret: {secretName: sluice-source}
        - name: db
          secret: {secretName: sluice-db}
        - name: downloads
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: console
spec:
  selector: {app.kubernetes.io/name: fetcher}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fetcher
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: fetcher}

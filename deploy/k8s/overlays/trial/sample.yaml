apiVersion: v1
kind: Service
metadata:
  name: sample
spec:
  selector: {app.kubernetes.io/name: sample}
  ports:
    - {name: api, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sample
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: sample}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sample}
    spec:
      containers:
        - name: main
          image: sluice
          args: [sample, "--listen=:8080"]
          ports:
            - {name: api, containerPort: 8080}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          readinessProbe:
            httpGet: {path: /healthz, port: api}

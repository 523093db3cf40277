# What the three services have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: main
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - configMapRef: {name: sluice-settings}
          env:
            - {name: SLUICE_NATS_FILE, value: /etc/sluice/nats/url}
            # Go collects garbage harder above the request, well before the limit would kill it.
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: requests.memory}
          # An outage of PostgreSQL or NATS fails only readiness, so it restarts nothing.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          volumeMounts:
            - {name: nats, mountPath: /etc/sluice/nats, readOnly: true}
      volumes:
        - name: nats
          secret: {secretName: sluice-nats}

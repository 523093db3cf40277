# Asks for a run ahead of the schedule. It fails, and is tried again, until a fetcher is there to ask.
apiVersion: batch/v1
kind: Job
metadata:
  name: first-run
spec:
  backoffLimit: 20
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: sluice
          args: [trigger, billiards, --wait]
          env:
            - {name: SLUICE_DB_FILE, value: /etc/sluice/db/url}
            - {name: SLUICE_NATS_FILE, value: /etc/sluice/nats/url}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: db, mountPath: /etc/sluice/db, readOnly: true}
            - {name: nats, mountPath: /etc/sluice/nats, readOnly: true}
      volumes:
        - name: db
          secret: {secretName: sluice-db}
        - name: nats
          secret: {secretName: sluice-nats}

# Asks the running fetchers for a replay, and ends as the replay does. Set the
# image, the arguments (see docs/replay.md) and any NATS settings of the services, then:
#
#   kubectl create --namespace sluice --filename deploy/k8s/jobs/replay.yaml
apiVersion: batch/v1
kind: Job
metadata:
  generateName: replay-
spec:
  backoffLimit: 0 # another try would ask for another replay
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          image: sluice:trial
          args: [trigger, billiards, ODS_SETTLEMENT_RECORDS, --replay, --all, --wait]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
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

# The three services, for a PostgreSQL and a NATS of your own. They need three
# Secrets: sluice-db and sluice-nats, each with a `url`, and sluice-source, with
# the files that the pipeline names. A fourth, sluice-console, opens the console.
# See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [fetcher.yaml, normalizer.yaml, loader.yaml]
components: [../components/restricted]

patches:
  - {path: service.patch.yaml, target: {kind: Deployment}}

labels:
  - pairs: {app.kubernetes.io/part-of: sluice}
    includeSelectors: true

configMapGenerator:
  # Its name follows its content, so a change restarts the pods.
  - name: sluice-settings
    literals:
      - SLUICE_LISTEN=:8080
      - SLUICE_LOG_FORMAT=json
      - SLUICE_KEEP=30d
  # Its name is fixed, so a change reaches the running fetchers, which refuse a broken file.
  - name: sluice-pipeline
    files: [pipeline.yaml]
    options: {disableNameSuffixHash: true}

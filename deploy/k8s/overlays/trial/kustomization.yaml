# The billiards example with its own NATS, PostgreSQL and sample API, for a
# plain cluster. Its passwords are public and nothing is backed up.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: sluice
resources:
  - namespace.yaml
  - ../../base
  - nats.yaml
  - postgres.yaml
  - sample.yaml
  - first-run.yaml

components:
  - ../../components/restricted
  # - ../../components/keda
  # - ../../components/prometheus

images:
  - {name: sluice, newTag: trial}
  - {name: sluice-fetcher, newTag: trial}
  - {name: sluice-normalizer, newTag: trial}
  - {name: sluice-loader, newTag: trial}

configMapGenerator:
  - name: sluice-settings
    behavior: merge
    literals: [SLUICE_KEEP_BYTES=4GiB]
  # billiards.yaml is a copy of the example, since kustomize reads no file above this folder.
  - name: sluice-pipeline
    behavior: replace
    files: [pipeline.yaml, billiards.yaml]
    options: {disableNameSuffixHash: true}
  - name: nats
    files: [nats.conf]

secretGenerator:
  - name: sluice-db
    literals: ["url=postgres://billiards:trial@postgres:5432/billiards"]
    options: {disableNameSuffixHash: true}
  - name: sluice-nats
    literals: ["url=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222"]
    options: {disableNameSuffixHash: true}
  - name: sluice-source
    literals: [token=sample-hall-token]
    options: {disableNameSuffixHash: true}
  - name: sluice-console
    literals: [console-token=trial-console-token, datasets-token=trial-datasets-token]
    options: {disableNameSuffixHash: true}
  - name: postgres
    literals: [password=trial]

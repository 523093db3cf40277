# Scales normalizers and loaders on their backlog. It needs KEDA in the cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources: [scaledobjects.yaml]

patches:
  # Otherwise each apply would undo the autoscaler's work.
  - target: {kind: Deployment, name: normalizer|loader}
    patch: '[{"op": "remove", "path": "/spec/replicas"}]'

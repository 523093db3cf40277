# Fits every workload to the restricted Pod Security level, with a read-only
# root. The container must be named main.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: {kind: Deployment|StatefulSet|Job}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: each
      spec:
        template:
          spec:
            automountServiceAccountToken: false
            # A Service named sluice-db would otherwise set SLUICE_DB_PORT and the like.
            enableServiceLinks: false
            securityContext:
              runAsNonRoot: true
              seccompProfile: {type: RuntimeDefault}
            containers:
              - name: main
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}

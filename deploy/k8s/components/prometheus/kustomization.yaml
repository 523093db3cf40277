# Scrapes the services and alerts on them. It needs prometheus-operator in the cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources: [podmonitor.yaml, rules.yaml]

# Two replicas of each server, on different nodes where there are several.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: replicas.yaml
    target:
      kind: Deployment
      labelSelector: app.kubernetes.io/part-of=ferrule

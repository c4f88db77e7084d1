# The driver for Hetzner's dedicated servers: see docs/how-to/hetzner.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - driver.yaml

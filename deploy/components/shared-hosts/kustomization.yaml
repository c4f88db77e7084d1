# Lets namespaces share hosts and pools: see docs/how-to/share-hosts.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: {kind: Deployment, name: ferrule-reconciler}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --shared-hosts}
labels:
  - pairs:
      app.kubernetes.io/part-of: ferrule

# For an API server with the OwnerReferencesPermissionEnforcement admission plugin.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
labels:
  - pairs:
      app.kubernetes.io/part-of: ferrule

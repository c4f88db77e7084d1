# cert-manager issues and renews the five certificates, and tells the API server their CA.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - authority.yaml
  - certificates.yaml
patches:
  - target:
      kind: (Mutating|Validating)WebhookConfiguration
    path: inject-ca.yaml
labels:
  - pairs:
      app.kubernetes.io/part-of: ferrule

# Everything but certificates. The pods wait for five Secrets, ferrule-<server>-tls and
# ferrule-webhook-tls, and the CRDs and webhook configurations need the latter's CA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - ../rbac
  - ../webhooks
  - reconciler.yaml
  - host-selector.yaml
  - ipam.yaml
  - data-renderer.yaml
  - network-policies.yaml
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
labels:
  - pairs:
      app.kubernetes.io/part-of: ferrule
    includeTemplates: true

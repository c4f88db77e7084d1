# Everything but certificates and CRDs. The pods wait for five Secrets, ferrule-<server>-tls and
# ferrule-webhook-tls, and the webhook configurations need the latter's CA.
# ../crds is applied apart, so that deleting or pruning these never deletes a machine's record.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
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

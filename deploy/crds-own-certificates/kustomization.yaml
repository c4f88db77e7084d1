# The CRDs for ../overlays/own-certificates, which trust its CA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  # Only for its ca.crt: kustomize reads no file outside this folder.
  - ../overlays/own-certificates
patches:
  # This keeps the overlay out of the output.
  - target: {labelSelector: app.kubernetes.io/part-of=ferrule}
    patch: |
      kind: Any
      metadata:
        name: any
        annotations: {config.kubernetes.io/local-config: "true"}
  - target: {annotationSelector: cert-manager.io/inject-ca-from}
    patch: |
      - {op: remove, path: /metadata/annotations/cert-manager.io~1inject-ca-from}
replacements:
  - source: {kind: Secret, name: ferrule-webhook-tls, fieldPath: "data.[ca.crt]"}
    targets:
      # The IPAM kinds have one version, and so no conversion webhook.
      - select:
          kind: CustomResourceDefinition
          labelSelector: cluster.x-k8s.io/provider=infrastructure-metal3
        fieldPaths: [spec.conversion.webhook.clientConfig.caBundle]
        options: {create: true}

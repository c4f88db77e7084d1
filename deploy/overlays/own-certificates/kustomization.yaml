# Ferrule without cert-manager. Put your certificates in ./certs, or have ./issue make them there.
# Its CRDs are in ../../crds-own-certificates.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
generatorOptions:
  # Under the same name, a renewed certificate reaches the running pods.
  disableNameSuffixHash: true
  labels:
    app.kubernetes.io/part-of: ferrule
secretGenerator:
  - name: ferrule-reconciler-tls
    namespace: ferrule-system
    type: kubernetes.io/tls
    files: [certs/ca.crt, tls.crt=certs/reconciler.crt, tls.key=certs/reconciler.key]
  - name: ferrule-host-selector-tls
    namespace: ferrule-system
    type: kubernetes.io/tls
    files: [certs/ca.crt, tls.crt=certs/host-selector.crt, tls.key=certs/host-selector.key]
  - name: ferrule-ipam-tls
    namespace: ferrule-system
    type: kubernetes.io/tls
    files: [certs/ca.crt, tls.crt=certs/ipam.crt, tls.key=certs/ipam.key]
  - name: ferrule-data-renderer-tls
    namespace: ferrule-system
    type: kubernetes.io/tls
    files: [certs/ca.crt, tls.crt=certs/data-renderer.crt, tls.key=certs/data-renderer.key]
  - name: ferrule-webhook-tls
    namespace: ferrule-system
    type: kubernetes.io/tls
    files: [certs/ca.crt, tls.crt=certs/webhook.crt, tls.key=certs/webhook.key]
replacements:
  - source: {kind: Secret, name: ferrule-webhook-tls, fieldPath: "data.[ca.crt]"}
    targets:
      - select: {kind: MutatingWebhookConfiguration}
        fieldPaths: [webhooks.*.clientConfig.caBundle]
        options: {create: true}
      - select: {kind: ValidatingWebhookConfiguration}
        fieldPaths: [webhooks.*.clientConfig.caBundle]
        options: {create: true}

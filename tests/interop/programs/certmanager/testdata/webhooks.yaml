# Sends cert-manager's kinds to its webhook, which keeps its own authority in the Secret named here.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: cert-manager
  annotations: {cert-manager.io/inject-ca-from-secret: default/cert-manager-webhook}
webhooks:
  - name: webhook.cert-manager.io
    clientConfig: {url: "https://localhost:{{.WebhookPort}}/mutate"}
    rules:
      - {apiGroups: [cert-manager.io], apiVersions: [v1], operations: [CREATE], resources: [certificaterequests]}
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: cert-manager
  annotations: {cert-manager.io/inject-ca-from-secret: default/cert-manager-webhook}
webhooks:
  - name: webhook.cert-manager.io
    clientConfig: {url: "https://localhost:{{.WebhookPort}}/validate"}
    rules:
      - {apiGroups: [cert-manager.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: ["*/*"]}
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30

# Ferrule in place of OpenShift's bare-metal machine controller: see docs/how-to/openshift.md.
# It takes its certificates from ../overlays/own-certificates, and installs no CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../overlays/own-certificates
  - rbac.yaml
# A standby that has watched the Lease all along takes it before OpenShift's own provider does.
components:
  - ../components/high-availability
labels:
  - pairs:
      app.kubernetes.io/part-of: ferrule
patches:
  - path: remove.yaml
    target: {name: "ferrule-(ipam|data-renderer|webhook).*"}
  - path: remove.yaml
    target: {kind: "(Mutating|Validating)WebhookConfiguration"}
  - path: remove.yaml
    target: {kind: "(Cluster)?Role(Binding)?", name: "ferrule-(reconciler|leader-election)"}
  - path: reconciler.yaml
  # OpenShift's restricted security context chooses these itself, and refuses any other.
  - target: {kind: Deployment}
    patch: |
      - {op: remove, path: /spec/template/spec/securityContext/runAsUser}
      - {op: remove, path: /spec/template/spec/securityContext/runAsGroup}
      - {op: remove, path: /spec/template/spec/securityContext/fsGroup}

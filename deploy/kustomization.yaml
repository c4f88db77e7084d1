# Ferrule with one replica of each server, and certificates from cert-manager: see docs/how-to/install.md.
# Apply ./crds first.
# kustomize lets no folder below this one refer to it, so overlays there start from ./base.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
components:
  - components/cert-manager

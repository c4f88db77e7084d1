# With ../crds, the source of infrastructure-components.yaml. Only clusterctl can apply it: it has a variable.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
components:
  - ../components/cert-manager
patches:
  - target: {kind: Deployment, name: ferrule-reconciler}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --fast-track=${CAPM3_FAST_TRACK:=false}
      # The provider contract's name, by which `clusterctl init` knows what to wait for.
      - op: replace
        path: /spec/template/spec/containers/0/name
        value: manager

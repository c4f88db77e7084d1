# The NetBox adapter, as the IPAM provider `netbox`. Its pod waits for the ConfigMap and the Secret
# ferrule-netbox, and for the Secret ferrule-ipam-netbox-tls: see docs/how-to/netbox.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - adapter.yaml
patches:
  - target: {kind: Deployment, name: ferrule-reconciler}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --ipam-provider=name=netbox,url=https://ferrule-ipam-netbox:50051

# Ferrule with NetBox as the IPAM provider `netbox`. Set the URL below, and make the Secret
# ferrule-netbox: see docs/how-to/netbox.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - certificate.yaml
components:
  - ../../components/cert-manager
  - ../../components/netbox
configMapGenerator:
  - name: ferrule-netbox
    namespace: ferrule-system
    literals:
      - NETBOX_URL=https://netbox.example.com
      # For a private authority, whose certificate is ca.crt in the Secret:
      # - NETBOX_CA=/etc/ferrule/netbox/ca.crt
      # To limit which namespace may use which addresses:
      # - NETBOX_ALLOW=team-a=192.0.2.0/24,team-b=198.51.100.0/24@blue

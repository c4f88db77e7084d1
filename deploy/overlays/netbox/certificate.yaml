apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ferrule-ipam-netbox
  namespace: ferrule-system
spec:
  secretName: ferrule-ipam-netbox-tls
  dnsNames: [ferrule-ipam-netbox]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: ferrule-ca}

# Only the reconciler's may be used by a client.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ferrule-reconciler
  namespace: ferrule-system
spec:
  secretName: ferrule-reconciler-tls
  dnsNames: [ferrule-reconciler]
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: ferrule-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ferrule-host-selector
  namespace: ferrule-system
spec:
  secretName: ferrule-host-selector-tls
  dnsNames: [ferrule-host-selector]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: ferrule-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ferrule-ipam
  namespace: ferrule-system
spec:
  secretName: ferrule-ipam-tls
  dnsNames: [ferrule-ipam]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: ferrule-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ferrule-data-renderer
  namespace: ferrule-system
spec:
  secretName: ferrule-data-renderer-tls
  dnsNames: [ferrule-data-renderer]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: ferrule-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ferrule-webhook
  namespace: ferrule-system
spec:
  secretName: ferrule-webhook-tls
  dnsNames: [ferrule-webhook.ferrule-system.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: ferrule-ca}

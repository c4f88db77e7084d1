# A CA for Ferrule alone. Whoever it names ferrule-reconciler can call the services.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: ferrule-self-signed
  namespace: ferrule-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ferrule-ca
  namespace: ferrule-system
spec:
  isCA: true
  commonName: ferrule-ca
  secretName: ferrule-ca
  duration: 87600h
  # Its renewal reissues no other certificate, so the old and the new must vouch for the same ones.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: ferrule-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: ferrule-ca
  namespace: ferrule-system
spec:
  ca: {secretName: ferrule-ca}

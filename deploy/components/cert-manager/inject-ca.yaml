apiVersion: any/v1
kind: Any
metadata:
  name: any
  annotations:
    cert-manager.io/inject-ca-from: ferrule-system/ferrule-webhook

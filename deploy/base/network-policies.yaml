# These two open the only ports that another pod can reach. A kubelet's probes always pass.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ferrule-grpc
  namespace: ferrule-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: ferrule
      app.kubernetes.io/component: service
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: ferrule-reconciler
      ports:
        - {port: 50051, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ferrule-webhook
  namespace: ferrule-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: ferrule-reconciler
  policyTypes: [Ingress]
  ingress:
    # From anywhere: no selector can name an API server.
    - ports:
        - {port: 9443, protocol: TCP}

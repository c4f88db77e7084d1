apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ferrule-metrics
  namespace: ferrule-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: ferrule
  policyTypes: [Ingress]
  ingress:
    - from:
        # Where your Prometheus runs.
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - {port: 9440, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ferrule-collector
  namespace: ferrule-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: ferrule-collector
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: ferrule
      ports:
        - {port: 4317, protocol: TCP}

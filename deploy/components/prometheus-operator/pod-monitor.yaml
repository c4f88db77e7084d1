apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: ferrule
  namespace: ferrule-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/part-of: ferrule
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: http
      interval: 30s
      # A metric's own `namespace` is the machine's or the pool's, and must not become the pod's.
      honorLabels: true

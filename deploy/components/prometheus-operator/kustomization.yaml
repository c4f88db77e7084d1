# Scraping and alerts, for a Prometheus that its operator runs. Use it with ../monitoring.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pod-monitor.yaml
  - prometheus-rule.yaml

# A Collector for the servers' traces, the Grafana dashboards, and a way in for Prometheus.
# It needs no other project's CRDs. docs/how-to/monitor.md says what to adapt.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - collector.yaml
  - network-policies.yaml
patches:
  - path: send-traces.yaml
    target:
      kind: Deployment
      labelSelector: app.kubernetes.io/part-of=ferrule
configMapGenerator:
  # Its name gets a hash, so a change restarts the Collector.
  - name: ferrule-collector
    namespace: ferrule-system
    files: [config.yaml=collector-config.yaml]
  - name: ferrule-dashboards
    namespace: ferrule-system
    files:
      - ferrule-fleet.json=dashboards/fleet.json
      - ferrule-pools.json=dashboards/pools.json
      - ferrule-services.json=dashboards/services.json
    options:
      disableNameSuffixHash: true
      # What the sidecar of Grafana's Helm chart looks for.
      labels: {grafana_dashboard: "1"}

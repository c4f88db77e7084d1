# Ferrule with traces, metrics, dashboards and alerts. It needs the Prometheus operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
components:
  - ../../components/cert-manager
  - ../../components/monitoring
  - ../../components/prometheus-operator

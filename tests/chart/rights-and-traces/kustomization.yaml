# The component that no overlay has, and monitoring without the Prometheus operator.
resources:
  - ../../../deploy
components:
  - ../../../deploy/components/owner-references
  - ../../../deploy/components/monitoring

# values.yaml says the same in the chart's terms.
resources:
  - ../../../deploy/overlays/netbox
components:
  - ../../../deploy/components/owner-references
  - ../../../deploy/components/monitoring
  - ../../../deploy/components/prometheus-operator
configMapGenerator:
  - name: ferrule-netbox
    namespace: ferrule-system
    behavior: replace
    literals:
      - NETBOX_URL=https://netbox.example.com/a&b
      - NETBOX_CA=/etc/ferrule/netbox/ca.crt
      - NETBOX_ALLOW=team-a=192.0.2.0/24,team-b=2001:db8::/64@blue
images:
  - {name: localhost/ferrule-reconciler, newName: images.example.com/metal/ferrule-reconciler, newTag: nightly}
  - {name: localhost/ferrule-host-selector, newName: images.example.com/selector, newTag: patched}
  - {name: localhost/ferrule-ipam, newName: images.example.com/metal/ferrule-ipam, newTag: nightly}
  - {name: localhost/ferrule-ipam-netbox, newName: images.example.com/metal/ferrule-ipam-netbox, newTag: nightly}
  - {name: localhost/ferrule-data-renderer, newName: images.example.com/metal/ferrule-data-renderer, newTag: nightly}
  - {name: otel/opentelemetry-collector, newName: images.example.com/collector, newTag: "1"}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/imagePullPolicy, value: Always}
      - {op: add, path: /spec/template/spec/imagePullSecrets, value: [{name: first}, {name: second}]}
      - {op: add, path: /spec/template/spec/nodeSelector/role, value: management}
      - {op: add, path: /spec/template/spec/tolerations/-, value: {key: management, operator: Exists}}
  - target: {kind: Deployment, name: ferrule-reconciler}
    patch: |
      - {op: replace, path: /spec/replicas, value: 3}
      - op: add
        path: /spec/template/spec/topologySpreadConstraints
        value:
          - topologyKey: kubernetes.io/hostname
            maxSkew: 1
            whenUnsatisfiable: ScheduleAnyway
            labelSelector: {matchLabels: {app.kubernetes.io/part-of: ferrule}}
            matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 1Gi}
      - {op: add, path: /spec/template/spec/containers/0/resources/limits, value: {memory: 2Gi}}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --log-format=json}
  - target: {kind: Deployment, name: ferrule-ipam}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 1}
  - target: {kind: Deployment, name: ferrule-data-renderer}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --log-format=text}
  - target: {kind: Deployment, name: ferrule-ipam-netbox}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --settle-seconds=60}
  - target: {kind: Deployment, name: ferrule-collector}
    patch: |
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: collector
                env: [{name: TRACES_ENDPOINT, value: "traces.example.com:4317"}]
                resources: {limits: {cpu: 500m}}
  - target: {kind: NetworkPolicy, name: ferrule-metrics}
    patch: |
      - {op: replace, path: /spec/ingress/0/from/0/namespaceSelector/matchLabels/kubernetes.io~1metadata.name, value: metrics}
  - target: {group: monitoring.coreos.com}
    patch: |
      - {op: add, path: /metadata/labels, value: {release: prometheus}}

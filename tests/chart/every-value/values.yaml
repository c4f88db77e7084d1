# kustomization.yaml says the same in kustomize's terms.
image:
  registry: images.example.com/metal
  tag: nightly
  pullPolicy: Always
  pullSecrets: [first, second]
reconciler:
  replicas: 3
  resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}
  extraArgs: [--log-format=json]
hostSelector:
  image: images.example.com/selector:patched
ipam:
  resources: {requests: {cpu: 1}}
dataRenderer:
  extraArgs: [--log-format=text]
nodeSelector: {role: management}
tolerations:
  - {key: management, operator: Exists}
ownerReferences: true
netbox:
  enabled: true
  url: https://netbox.example.com/a&b
  privateCA: true
  allow: [team-a=192.0.2.0/24, team-b=2001:db8::/64@blue]
  extraArgs: [--settle-seconds=60]
monitoring:
  enabled: true
  prometheusNamespace: metrics
  collector:
    tracesEndpoint: traces.example.com:4317
    image: images.example.com/collector:1
    resources: {limits: {cpu: 500m}}
  prometheusOperator:
    enabled: true
    labels: {release: prometheus}

# cluster-api, or openshift. With openshift only the reconciler and host-selector run, and no CRD or
# webhook is installed. The reconciler then has at least two replicas.
frontEnd: cluster-api

image:
  # Each server's image is <registry>/ferrule-<server>:<tag>.
  registry: localhost
  # The chart's appVersion if empty.
  tag: ""
  # Kubernetes's default if empty.
  pullPolicy: ""
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# Each server takes these four:
#   replicas    more than one are spread over the nodes
#   resources   merged into its own requests; it has no limits
#   extraArgs   further flags
#   image       a whole reference, such as one with a digest, in place of the above
reconciler: {replicas: 1, resources: {}, extraArgs: [], image: ""}
hostSelector: {replicas: 1, resources: {}, extraArgs: [], image: ""}
ipam: {replicas: 1, resources: {}, extraArgs: [], image: ""}
dataRenderer: {replicas: 1, resources: {}, extraArgs: [], image: ""}

# For every pod. They add to its choice of Linux, and its toleration of the control plane.
nodeSelector: {}
tolerations: []

certificates:
  # cert-manager, or own. With own, you make the Secrets ferrule-<server>-tls and
  # ferrule-webhook-tls, so that no key is stored in the release.
  source: cert-manager
  # With own: the CA of the webhook's certificate, as PEM.
  caBundle: ""

# The further rights that the admission plugin OwnerReferencesPermissionEnforcement demands.
ownerReferences: false

# Lets namespaces share hosts and pools: the reconciler's flag, and its rights to read the consent.
sharedHosts: false

# NetBox as the IPAM provider `netbox`. You make the Secret ferrule-netbox, with the key `token`.
# The adapter has one replica: only the process that sent a write knows that it may yet happen.
netbox:
  enabled: false
  url: ""
  # Trust only the key `ca.crt` of that Secret.
  privateCA: false
  # NAMESPACE=CIDR[@VRF]: what a namespace may use. Everything if empty.
  allow: []
  resources: {}
  extraArgs: []
  image: ""

# The driver for Hetzner's dedicated servers. It has one replica.
hetzner:
  enabled: false
  resources: {}
  extraArgs: []
  image: ""

# A Collector for the servers' traces, the Grafana dashboards, and a way in for Prometheus.
monitoring:
  enabled: false
  prometheusNamespace: monitoring
  collector:
    # Your trace store's OTLP port for gRPC.
    tracesEndpoint: tempo.monitoring.svc:4317
    resources: {}
    image: ""
  # A PodMonitor and a PrometheusRule. They need that operator's CRDs.
  prometheusOperator:
    enabled: false
    # What your Prometheus selects them by.
    labels: {}

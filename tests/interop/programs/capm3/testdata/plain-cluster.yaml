# A cluster whose Machines are made one by one, so that no name is random.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: {{.Cluster}}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: {{.Cluster}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: {{.Cluster}}
  annotations: {metal3.io/metal3-label-sync-prefixes: example.com}
spec:
  controlPlaneEndpoint: {host: {{.Host}}, port: {{.Port}}}
---
apiVersion: v1
kind: Secret
metadata:
  name: bootstrap
stringData: {value: "#cloud-config"}
---
apiVersion: v1
kind: Secret
metadata:
  name: own-metadata
stringData: {metaData: "role: custom"}

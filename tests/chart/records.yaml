apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: kept
spec:
  namePrefix: kept
  prefix: 24
  pools:
    - {start: 192.0.2.100, end: 192.0.2.199}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: kept
spec:
  controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}

# What both releases leave in the same form. The loader fills in each ownerRef's version and UID.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c}
spec:
  controlPlaneEndpoint: {host: 192.0.2.2, port: 6443}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: c}
status:
  initialization: {infrastructureProvisioned: true}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: old
  labels: {cluster.x-k8s.io/cluster-name: c}
spec:
  clusterName: c
  bootstrap: {dataSecretName: old-bootstrap}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: old}
status:
  nodeRef: {name: old}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: p
  finalizers: [ippool.ipam.metal3.io]
spec:
  namePrefix: p
  prefix: 24
  pools: [{start: 192.0.2.57, end: 192.0.2.58}]
status:
  indexes: {t-3-p: 192.0.2.57}
---
apiVersion: v1
kind: Secret
metadata:
  name: h0-bmc
  labels: {cluster.x-k8s.io/cluster-name: c}
stringData: {password: example}

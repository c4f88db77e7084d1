# A running machine as CAPM3 v1.14 stores it.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: c
  labels: {cluster.x-k8s.io/cluster-name: c}
  finalizers: [metal3cluster.infrastructure.cluster.x-k8s.io]
  ownerReferences: [{kind: Cluster, name: c, controller: true}]
spec:
  controlPlaneEndpoint: {host: 192.0.2.2, port: 6443}
  cloudProviderEnabled: false
status:
  initialization: {provisioned: true}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: t
  finalizers: [metal3datatemplate.infrastructure.cluster.x-k8s.io]
spec:
  networkData:
    links:
      ethernets: [{type: phy, id: eno1, macAddress: {fromHostInterface: eno1}}]
    networks:
      ipv4: [{id: lan, link: eno1, fromPoolRef: {name: p}}]
status:
  indexes: [{name: old, index: 3}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: old
  labels: {cluster.x-k8s.io/cluster-name: c}
  annotations: {metal3.io/BareMetalHost: NAMESPACE/h0}
  finalizers: [metal3machine.infrastructure.cluster.x-k8s.io]
  ownerReferences: [{kind: Machine, name: old, controller: true}]
spec:
  providerID: PROVIDER_ID
  automatedCleaningMode: metadata
  image: {url: "https://images.example.com/old.raw", checksum: "https://images.example.com/old.md5", diskFormat: raw}
  dataTemplate: {name: t}
status:
  initialization: {provisioned: true}
  renderedData: {name: t-3, namespace: NAMESPACE}
  userData: {name: old-bootstrap, namespace: NAMESPACE}
  networkData: {name: old-networkdata, namespace: NAMESPACE}
  conditions:
    - {type: Ready, status: "True", reason: Ready, message: "", lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataClaim
metadata:
  name: old
  labels: {cluster.x-k8s.io/cluster-name: c}
  finalizers: [metal3machine.infrastructure.cluster.x-k8s.io, metal3dataclaim.infrastructure.cluster.x-k8s.io]
  ownerReferences: [{kind: Metal3Machine, name: old, controller: true}]
spec:
  template: {name: t, namespace: NAMESPACE}
status:
  renderedData: {name: t-3, namespace: NAMESPACE}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Data
metadata:
  name: t-3
  labels: {cluster.x-k8s.io/cluster-name: c}
  finalizers: [metal3dataclaim.infrastructure.cluster.x-k8s.io, metal3data.infrastructure.cluster.x-k8s.io]
  ownerReferences: [{kind: Metal3DataClaim, name: old, controller: true}, {kind: Metal3Machine, name: old}]
spec:
  index: 3
  template: {name: t, namespace: NAMESPACE}
  claim: {name: old, namespace: NAMESPACE}
  networkData: {name: old-networkdata, namespace: NAMESPACE}
status: {ready: true}

# What `ferrule demo --hetzner` applies: three workers under a hosted control plane, which gives the
# endpoint. Each has both disks mirrored, and keeps the network that installimage sets up.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
spec:
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KamajiControlPlane, name: demo}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: demo}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: demo
spec:
  cloudProviderEnabled: false
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: workers
spec:
  metaData:
    objectNames:
      - {key: local-hostname, object: machine}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: worker-1
spec:
  clusterName: demo
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: worker-1}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: worker-1}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: worker-1
spec:
  dataTemplate: {name: workers}
  image:
    url: https://images.example.com/Ubuntu-2404-noble-amd64-base.tar.gz
    checksum: https://images.example.com/SHA256SUMS
  raid:
    softwareRAIDVolumes: [{level: "1"}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: worker-2
spec:
  clusterName: demo
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: worker-2}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: worker-2}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: worker-2
spec:
  dataTemplate: {name: workers}
  image:
    url: https://images.example.com/Ubuntu-2404-noble-amd64-base.tar.gz
    checksum: https://images.example.com/SHA256SUMS
  raid:
    softwareRAIDVolumes: [{level: "1"}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: worker-3
spec:
  clusterName: demo
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: worker-3}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: worker-3}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: worker-3
spec:
  dataTemplate: {name: workers}
  image:
    url: https://images.example.com/Ubuntu-2404-noble-amd64-base.tar.gz
    checksum: https://images.example.com/SHA256SUMS
  raid:
    softwareRAIDVolumes: [{level: "1"}]

apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: {{.Cluster}}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: {{.Cluster}}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: {{.Cluster}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: {{.Cluster}}
spec:
  controlPlaneEndpoint: {host: {{.Host}}, port: {{.Port}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: {{.Cluster}}
spec:
  replicas: 1
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: control-plane}
  kubeadmConfigSpec:
    clusterConfiguration: {encryptionAlgorithm: ECDSA-P256}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: workers
spec:
  template:
    spec: {format: cloud-config}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: {{.Cluster}}-workers
spec:
  clusterName: {{.Cluster}}
  replicas: {{.Workers}}
  selector:
    matchLabels: {example.com/role: worker}
  rollout:
    strategy:
      type: RollingUpdate
      # A host can be reused only if its machine goes before the next one comes.
      rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {example.com/role: worker}
    spec:
      clusterName: {{.Cluster}}
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: workers}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: workers}

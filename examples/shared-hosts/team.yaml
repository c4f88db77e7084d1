# A tenant's side of `ferrule demo --shared-hosts`: a cluster on the hosts and addresses of the
# namespace `hardware`. The sandbox has no MachineDeployments, so the Machines are written out.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: web
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: web}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: web
spec:
  controlPlaneEndpointFromPool: {name: lan}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: lan
spec:
  namePrefix: lan
  sharedFrom: {namespace: hardware, name: lan}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: nodes
spec:
  metaData:
    objectNames:
      - {key: local-hostname, object: machine}
  networkData:
    links:
      ethernets:
        - type: phy
          id: eno1
          macAddress: {fromHostInterface: eno1}
    networks:
      ipv4:
        - id: lan
          link: eno1
          fromPoolRef: {name: lan}
          routes:
            - network: 0.0.0.0
              gateway:
                fromPoolRef: {name: lan}
    services:
      dnsFromIPPool: lan
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: control-plane-0
  labels: {cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: web
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: control-plane-0}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: control-plane-0}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: control-plane-0
spec:
  hostSelector: {inNamespace: hardware}
  dataTemplate: {name: nodes}
  image:
    url: https://images.example.com/node.qcow2
    checksum: https://images.example.com/node.qcow2.sha256sum
    checksumType: sha256
    diskFormat: qcow2
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: worker-0
spec:
  clusterName: web
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: worker-0}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: worker-0}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: worker-0
spec:
  hostSelector: {inNamespace: hardware}
  dataTemplate: {name: nodes}
  image:
    url: https://images.example.com/node.qcow2
    checksum: https://images.example.com/node.qcow2.sha256sum
    checksumType: sha256
    diskFormat: qcow2

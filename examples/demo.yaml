# The cluster that `ferrule demo` provisions: three control-plane machines and two workers.
# To keep it and look around, start `ferrule sandbox --dir D` and apply this file with D/kubeconfig.
#
# The sandbox has no controllers for MachineDeployments or control planes, so the Machines are
# written out. Every address is reserved for documentation, and nothing dials any of them.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: demo}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: demo
spec:
  controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: nodes
spec:
  namePrefix: nodes
  prefix: 24
  gateway: 192.0.2.1
  dnsServers: [192.0.2.53]
  pools:
    - {start: 192.0.2.100, end: 192.0.2.199}
---
# What cloud-init gets on each machine: its name, and an address from the pool on its first NIC.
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
          fromPoolRef: {name: nodes}
          routes:
            - network: 0.0.0.0
              gateway:
                fromPoolRef: {name: nodes}
    services:
      dnsFromIPPool: nodes
---
# The hardware, with a role label for the machines to select by.
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-1
  labels: {example.com/role: control-plane}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-1", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:01"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:01"
  bmc: {address: "redfish://198.51.100.1/redfish/v1/Systems/1", credentialsName: server-1-bmc}
---
apiVersion: v1
kind: Secret
metadata:
  name: server-1-bmc
stringData: {username: example, password: example}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-2
  labels: {example.com/role: control-plane}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-2", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:02"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:02"
  bmc: {address: "redfish://198.51.100.2/redfish/v1/Systems/1", credentialsName: server-2-bmc}
---
apiVersion: v1
kind: Secret
metadata:
  name: server-2-bmc
stringData: {username: example, password: example}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-3
  labels: {example.com/role: control-plane}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-3", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:03"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:03"
  bmc: {address: "redfish://198.51.100.3/redfish/v1/Systems/1", credentialsName: server-3-bmc}
---
apiVersion: v1
kind: Secret
metadata:
  name: server-3-bmc
stringData: {username: example, password: example}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-4
  labels: {example.com/role: worker}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-4", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:04"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:04"
  bmc: {address: "redfish://198.51.100.4/redfish/v1/Systems/1", credentialsName: server-4-bmc}
---
apiVersion: v1
kind: Secret
metadata:
  name: server-4-bmc
stringData: {username: example, password: example}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-5
  labels: {example.com/role: worker}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-5", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:05"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:05"
  bmc: {address: "redfish://198.51.100.5/redfish/v1/Systems/1", credentialsName: server-5-bmc}
---
apiVersion: v1
kind: Secret
metadata:
  name: server-5-bmc
stringData: {username: example, password: example}
---
# The machines. The sandbox makes up bootstrap data for any configRef.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: control-plane-0
  labels: {cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: demo
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: control-plane-0}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: control-plane-0}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: control-plane-0
spec:
  hostSelector:
    matchLabels: {example.com/role: control-plane}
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
  name: control-plane-1
  labels: {cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: demo
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: control-plane-1}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: control-plane-1}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: control-plane-1
spec:
  hostSelector:
    matchLabels: {example.com/role: control-plane}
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
  name: control-plane-2
  labels: {cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: demo
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: control-plane-2}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: control-plane-2}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: control-plane-2
spec:
  hostSelector:
    matchLabels: {example.com/role: control-plane}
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
  clusterName: demo
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: worker-0}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: worker-0}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: worker-0
spec:
  hostSelector:
    matchLabels: {example.com/role: worker}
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
  hostSelector:
    matchLabels: {example.com/role: worker}
  dataTemplate: {name: nodes}
  image:
    url: https://images.example.com/node.qcow2
    checksum: https://images.example.com/node.qcow2.sha256sum
    checksumType: sha256
    diskFormat: qcow2

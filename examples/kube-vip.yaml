# A control plane behind kube-vip, whose virtual address comes from an IPPool.
#
#   IPPool --> Metal3Cluster's endpoint --> metaData --> cloud-init --> kube-vip's static Pod
#
# The address is written nowhere in this file. Every address here is reserved for documentation.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: edge}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: edge}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: edge
spec:
  controlPlaneEndpointFromPool: {name: edge}
---
# kube-vip announces its address with ARP, so that has to be on the nodes' own network.
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: edge
spec:
  namePrefix: edge
  prefix: 24
  gateway: 192.0.2.1
  dnsServers: [192.0.2.2]
  pools:
    - {start: 192.0.2.10, end: 192.0.2.99}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: edge
spec:
  metaData:
    objectNames:
      - {key: name, object: machine}
    fromControlPlaneEndpoint:
      - {key: vip_address, part: host}
      - {key: vip_port, part: port}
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
          fromPoolRef: {name: edge}
          routes:
            - network: 0.0.0.0
              gateway:
                fromPoolRef: {name: edge}
    services:
      dnsFromIPPool: edge
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: edge-control-plane
spec:
  template:
    spec:
      dataTemplate: {name: edge}
      image:
        url: https://images.example.com/node.qcow2
        checksum: https://images.example.com/node.qcow2.sha256sum
        checksumType: sha256
        diskFormat: qcow2
---
# cloud-init fills in each {{ ds.meta_data.KEY }} on the node. Ironic supplies `uuid`.
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: edge
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: edge-control-plane
  kubeadmConfigSpec:
    initConfiguration:
      nodeRegistration:
        name: "{{ ds.meta_data.name }}"
        kubeletExtraArgs:
          - {name: node-labels, value: "metal3.io/uuid={{ ds.meta_data.uuid }}"}
    joinConfiguration:
      nodeRegistration:
        name: "{{ ds.meta_data.name }}"
        kubeletExtraArgs:
          - {name: node-labels, value: "metal3.io/uuid={{ ds.meta_data.uuid }}"}
    # On the first node, admin.conf has no rights until kubeadm has reached the API server, which
    # it does through kube-vip.
    preKubeadmCommands:
      - >-
        if [ -f /run/kubeadm/kubeadm.yaml ]; then
        sed -i 's#path: /etc/kubernetes/admin.conf#path: /etc/kubernetes/super-admin.conf#'
        /etc/kubernetes/manifests/kube-vip.yaml; fi
    files:
      - path: /etc/kubernetes/manifests/kube-vip.yaml
        owner: root:root
        permissions: "0600"
        content: |
          apiVersion: v1
          kind: Pod
          metadata:
            name: kube-vip
            namespace: kube-system
          spec:
            hostNetwork: true
            hostAliases:
              - {ip: 127.0.0.1, hostnames: [kubernetes]}
            containers:
              - name: kube-vip
                image: ghcr.io/kube-vip/kube-vip:v0.8.10
                args: [manager]
                env:
                  - {name: address, value: "{{ ds.meta_data.vip_address }}"}
                  - {name: port, value: "{{ ds.meta_data.vip_port }}"}
                  - {name: vip_interface, value: eno1}
                  - {name: vip_arp, value: "true"}
                  - {name: vip_leaderelection, value: "true"}
                  - {name: cp_enable, value: "true"}
                securityContext:
                  capabilities:
                    add: [NET_ADMIN, NET_RAW]
                volumeMounts:
                  - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}
            volumes:
              - name: kubeconfig
                hostPath:
                  path: /etc/kubernetes/admin.conf

# A kubeadm cluster on one IPv4 network, with its endpoint announced by kube-vip.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]
    services:
      cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: Metal3Cluster
    name: "${CLUSTER_NAME}"
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: "${CLUSTER_NAME}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  controlPlaneEndpoint:
    host: "${CLUSTER_APIENDPOINT_HOST}"
    port: ${CLUSTER_APIENDPOINT_PORT:=6443}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterName: "${CLUSTER_NAME}"
  namePrefix: "${CLUSTER_NAME}"
  prefix: ${NODE_PREFIX:=24}
  gateway: "${NODE_GATEWAY}"
  dnsServers: ["${NODE_DNS_SERVER}"]
  pools:
    - {start: "${NODE_FIRST_ADDRESS}", end: "${NODE_LAST_ADDRESS}"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: "${CLUSTER_NAME}"
spec:
  metaData:
    objectNames:
      - {key: name, object: machine}
      - {key: local-hostname, object: machine}
    strings:
      - {key: vip_interface, value: "${NODE_INTERFACE}"}
    fromControlPlaneEndpoint:
      - {key: vip_address, part: host}
      - {key: vip_port, part: port}
  networkData:
    links:
      ethernets:
        - type: phy
          id: "${NODE_INTERFACE}"
          macAddress: {fromHostInterface: "${NODE_INTERFACE}"}
    networks:
      ipv4:
        - id: lan
          link: "${NODE_INTERFACE}"
          fromPoolRef: {name: "${CLUSTER_NAME}"}
          routes:
            - network: 0.0.0.0
              gateway:
                fromPoolRef: {name: "${CLUSTER_NAME}"}
    services:
      dnsFromIPPool: "${CLUSTER_NAME}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  template:
    spec:
      dataTemplate: {name: "${CLUSTER_NAME}"}
      image:
        url: "${IMAGE_URL}"
        checksum: "${IMAGE_CHECKSUM}"
        checksumType: "${IMAGE_CHECKSUM_TYPE:=sha256}"
        diskFormat: "${IMAGE_FORMAT:=qcow2}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      dataTemplate: {name: "${CLUSTER_NAME}"}
      image:
        url: "${IMAGE_URL}"
        checksum: "${IMAGE_CHECKSUM}"
        checksumType: "${IMAGE_CHECKSUM_TYPE:=sha256}"
        diskFormat: "${IMAGE_FORMAT:=qcow2}"
---
# cloud-init fills in each ds.meta_data key on the node. Ironic supplies `uuid`.
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: "${CLUSTER_NAME}"
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: "${KUBERNETES_VERSION}"
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: "${CLUSTER_NAME}-control-plane"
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
                  - {name: vip_interface, value: "{{ ds.meta_data.vip_interface }}"}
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
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  selector:
    matchLabels: {}
  template:
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: "${KUBERNETES_VERSION}"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: "${CLUSTER_NAME}-workers"
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: "${CLUSTER_NAME}-workers"
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.name }}"
          kubeletExtraArgs:
            - {name: node-labels, value: "metal3.io/uuid={{ ds.meta_data.uuid }}"}

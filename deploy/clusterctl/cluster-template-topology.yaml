# The cluster of cluster-template.yaml, from the ClusterClass in clusterclass-ferrule.yaml.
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
  topology:
    classRef: {name: ferrule}
    version: "${KUBERNETES_VERSION}"
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
        - class: worker
          name: workers
          replicas: ${WORKER_MACHINE_COUNT}
    variables:
      - name: controlPlaneEndpoint
        value:
          host: "${CLUSTER_APIENDPOINT_HOST}"
          port: ${CLUSTER_APIENDPOINT_PORT:=6443}
      - name: image
        value:
          url: "${IMAGE_URL}"
          checksum: "${IMAGE_CHECKSUM}"
          checksumType: "${IMAGE_CHECKSUM_TYPE:=sha256}"
          diskFormat: "${IMAGE_FORMAT:=qcow2}"
      - name: dataTemplate
        value: "${CLUSTER_NAME}"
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

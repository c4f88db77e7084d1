# A cluster whose Metal3 objects are written in v1beta1, with a machine for each rack.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: {{.Cluster}}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: {{.Cluster}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3Cluster
metadata:
  name: {{.Cluster}}
spec:
  controlPlaneEndpoint: {host: {{.Host}}, port: {{.Port}}}
  noCloudProvider: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3DataTemplate
metadata:
  name: older
spec:
  clusterName: {{.Cluster}}
  metaData:
    objectNames:
      - {key: local-hostname, object: machine}
  networkData:
    links:
      ethernets:
        - {id: eno1, type: phy, macAddress: {fromHostInterface: eno1}}
    networks:
      ipv4:
        - {id: lan, link: eno1, ipAddressFromIPPool: nodes}
        - {id: storage, link: eno1, ipAddressFromIPPool: storage}
---
apiVersion: v1
kind: Secret
metadata:
  name: bootstrap
stringData: {value: "#cloud-config"}
{{- range $name, $rack := .Racks}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: {{$name}}
  labels: {cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: {{$.Cluster}}
  bootstrap: {dataSecretName: bootstrap}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: {{$name}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3Machine
metadata:
  name: {{$name}}
spec:
  hostSelector:
    matchLabels: {example.com/rack: {{$rack}}}
  dataTemplate: {name: older}
  image: {url: {{$.Image}}, checksum: {{$.Image}}.sha256sum, checksumType: sha256, format: qcow2}
{{- end}}

# What exists before any cluster. Nothing dials these addresses.
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: nodes
spec:
  namePrefix: nodes
  prefix: 24
  pools:
    - {start: 192.0.2.100, end: 192.0.2.199}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: storage
spec:
  namePrefix: storage
  prefix: 24
  pools:
    - {start: 203.0.113.100, end: 203.0.113.199}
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
          fromPoolRef: {name: nodes}
        - id: storage
          link: eno1
          fromPoolRef: {name: storage}
{{- range .Hosts}}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: host-{{.}}
spec:
  online: false
  bootMACAddress: "00:00:5e:00:53:{{printf "%02x" .}}"
  bmc: {address: "redfish://198.51.100.1/redfish/v1/Systems/{{.}}", credentialsName: host-{{.}}-bmc}
{{- end}}

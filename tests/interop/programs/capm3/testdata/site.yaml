# What exists before any cluster, in a form that both providers take. Nothing dials these addresses.
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: nodes
spec:
  clusterName: {{.Cluster}}
  namePrefix: nodes
  prefix: 24
  gateway: 192.0.2.1
  dnsServers: [192.0.2.53]
  pools:
    - {start: 192.0.2.100, end: 192.0.2.199}
  preAllocations: {own: 192.0.2.150}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: storage
spec:
  namePrefix: storage
  prefix: 64
  gateway: "2001:db8:20::1"
  pools:
    - {start: "2001:db8:20::100", end: "2001:db8:20::1ff"}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: services
spec:
  namePrefix: services
  prefix: 24
  gateway: 203.0.113.1
  pools:
    - {start: 203.0.113.100, end: 203.0.113.199}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPClaim
metadata:
  name: own
spec:
  pool: {name: nodes}
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  name: own
spec:
  poolRef: {apiGroup: ipam.metal3.io, kind: IPPool, name: services}
---
# CAPM3 takes a number for a bond's parameter only in v1beta1.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3DataTemplate
metadata:
  name: nodes
spec:
  clusterName: {{.Cluster}}
  metaData:
    objectNames:
      - {key: local-hostname, object: machine}
      - {key: host, object: baremetalhost}
    strings:
      - {key: looks-like-a-number, value: "0012"}
      - {key: looks-like-a-flag, value: "on"}
    indexes:
      - {key: number, prefix: n-, suffix: -x, offset: 10, step: 2}
    namespaces:
      - {key: namespace}
    fromHostInterfaces:
      - {key: mac, interface: eno2}
    fromLabels:
      - {key: rack, object: baremetalhost, label: example.com/rack}
    fromAnnotations:
      - {key: absent, object: machine, annotation: example.com/absent}
    ipAddressesFromIPPool:
      - {key: address, name: nodes, apiGroup: ipam.metal3.io, kind: IPPool}
    prefixesFromIPPool:
      - {key: prefix, name: storage, apiGroup: ipam.metal3.io, kind: IPPool}
    gatewaysFromIPPool:
      - {key: gateway, name: nodes, apiGroup: ipam.metal3.io, kind: IPPool}
    dnsServersFromIPPool:
      - {key: dns, name: nodes, apiGroup: ipam.metal3.io, kind: IPPool}
  networkData:
    links:
      ethernets:
        - {id: eno1, type: phy, mtu: 9000, macAddress: {fromHostInterface: eno1}}
        - {id: eno2, type: phy, mtu: 9000, macAddress: {fromHostInterface: eno2}}
      bonds:
        - id: bond0
          mtu: 9000
          macAddress: {fromHostInterface: eno1}
          bondMode: 802.3ad
          bondXmitHashPolicy: layer3+4
          bondLinks: [eno1, eno2]
          parameters: {miimon: 100}
      vlans:
        - {id: storage, vlanID: 20, vlanLink: bond0, macAddress: {fromHostInterface: eno1}}
        - {id: guests, vlanID: 30, vlanLink: bond0, macAddress: {fromHostInterface: eno1}}
    networks:
      ipv4:
        - id: lan
          link: bond0
          ipAddressFromIPPool: nodes
          routes:
            - {network: 0.0.0.0, gateway: {fromIPPool: nodes}}
      ipv6:
        - id: storage
          link: storage
          ipAddressFromIPPool: storage
          routes:
            - {network: "2001:db8:f00::", prefix: 48, gateway: {fromIPPool: storage}}
      ipv4DHCP:
        - {id: guests, link: guests}
    services:
      dns: [198.51.100.53]
      dnsFromIPPool: nodes
{{- range .Hosts}}
---
apiVersion: v1
kind: Secret
metadata:
  name: host-{{.}}-bmc
stringData: {username: example, password: example}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: host-{{.}}
  labels: {example.com/rack: rack-{{.}}}
spec:
  online: false
  bootMACAddress: "00:00:5e:00:53:{{printf "%02x" .}}"
  bmc: {address: "redfish://198.51.100.1/redfish/v1/Systems/{{.}}", credentialsName: host-{{.}}-bmc}
{{- end}}

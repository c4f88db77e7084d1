# One template for every host: an LACP bond, two VLANs on it, and a fixed address per host.
#
#   ferrule render -f examples/bonded.yaml --enable-bmh-name-based-preallocation
#
# With that flag, on the reconciler too, a host's claim on a pool is named <host>-<pool>, whichever
# machine runs on it. The pool's preAllocations pin an address to that name.
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: public
spec:
  namePrefix: public
  gateway: 192.0.2.1
  dnsServers: [192.0.2.53]
  pools:
    - {start: 192.0.2.10, end: 192.0.2.99, subnet: 192.0.2.0/24}
  preAllocations:
    rack1-a-public: 192.0.2.21
    rack1-b-public: 192.0.2.22
---
# Any address will do on the storage network.
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: storage
spec:
  namePrefix: storage
  gateway: "2001:db8:20::1"
  pools:
    - subnet: "2001:db8:20::/64"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: bonded
spec:
  metaData:
    objectNames:
      - {key: local-hostname, object: baremetalhost}
    ipAddressesFromPool:
      - {key: node-ip, name: public}
  networkData:
    links:
      ethernets:
        - {id: left, type: phy, mtu: 9000, macAddress: {fromHostInterface: ens1f0}}
        - {id: right, type: phy, mtu: 9000, macAddress: {fromHostInterface: ens1f1}}
      bonds:
        - id: bond0
          mtu: 9000
          macAddress: {fromHostInterface: ens1f0}
          bondMode: 802.3ad
          bondXmitHashPolicy: layer3+4
          bondLinks: [left, right]
          parameters:
            - {name: miimon, value: 100}
      vlans:
        - id: public
          vlanID: 10
          vlanLink: bond0
          macAddress: {fromHostInterface: ens1f0}
        - id: storage
          vlanID: 20
          vlanLink: bond0
          mtu: 9000
          macAddress: {fromHostInterface: ens1f0}
    networks:
      ipv4:
        - id: public
          link: public
          fromPoolRef: {name: public}
          routes:
            - network: 0.0.0.0
              gateway:
                fromPoolRef: {name: public}
      ipv6:
        - id: storage
          link: storage
          fromPoolRef: {name: storage}
          routes:
            - network: "2001:db8:f00::"
              prefix: 48
              gateway:
                fromPoolRef: {name: storage}
    services:
      dnsFromIPPool: public
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: bonded
spec:
  template:
    spec:
      dataTemplate: {name: bonded}
      hostSelector:
        matchLabels: {example.com/role: bonded}
      image:
        url: https://images.example.com/node.raw
        checksum: https://images.example.com/node.raw.sha256
        checksumType: sha256
        diskFormat: raw
---
# The annotations list the NICs in place of an inspection, so that the preview can see them too.
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: rack1-a
  labels: {example.com/role: bonded}
  annotations:
    inspect.metal3.io: disabled
    inspect.metal3.io/hardwaredetails: |
      {"nics": [{"name": "ens1f0", "mac": "00:00:5e:00:53:a0"},
                {"name": "ens1f1", "mac": "00:00:5e:00:53:a1"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:a0"
  bmc: {address: "redfish://198.51.100.21/redfish/v1/Systems/1", credentialsName: rack1-a-bmc}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: rack1-b
  labels: {example.com/role: bonded}
  annotations:
    inspect.metal3.io: disabled
    inspect.metal3.io/hardwaredetails: |
      {"nics": [{"name": "ens1f0", "mac": "00:00:5e:00:53:b0"},
                {"name": "ens1f1", "mac": "00:00:5e:00:53:b1"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:b0"
  bmc: {address: "redfish://198.51.100.22/redfish/v1/Systems/1", credentialsName: rack1-b-bmc}

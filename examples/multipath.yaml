# Two addresses from one pool, one for each path to an iSCSI array.
#
#   ferrule render -f examples/multipath.yaml
#
# Without slots, both networks would share the machine's one address in the pool.
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: iscsi
spec:
  namePrefix: iscsi
  pools:
    - {start: 203.0.113.10, end: 203.0.113.99, subnet: 203.0.113.0/24}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3DataTemplate
metadata:
  name: multipath
spec:
  metaData:
    ipAddressesFromPool:
      - {key: iscsi-a, name: iscsi, slot: a}
      - {key: iscsi-b, name: iscsi, slot: b}
    # A prefix is no address, so this needs no slot and takes no third one.
    prefixesFromPool:
      - {key: iscsi-prefix, name: iscsi}
  networkData:
    links:
      ethernets:
        - {id: lan, type: phy, macAddress: {fromHostInterface: eno1}}
        - {id: path-a, type: phy, mtu: 9000, macAddress: {fromHostInterface: ens2f0}}
        - {id: path-b, type: phy, mtu: 9000, macAddress: {fromHostInterface: ens2f1}}
    networks:
      ipv4DHCP:
        - {id: lan, link: lan}
      ipv4:
        - id: path-a
          link: path-a
          fromPoolRef: {name: iscsi, slot: a}
        - id: path-b
          link: path-b
          fromPoolRef: {name: iscsi, slot: b}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: multipath
spec:
  template:
    spec:
      dataTemplate: {name: multipath}
      hostSelector:
        matchLabels: {example.com/role: multipath}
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
  name: db-1
  labels: {example.com/role: multipath}
  annotations:
    inspect.metal3.io: disabled
    inspect.metal3.io/hardwaredetails: |
      {"nics": [{"name": "eno1", "mac": "00:00:5e:00:53:c0"},
                {"name": "ens2f0", "mac": "00:00:5e:00:53:c1"},
                {"name": "ens2f1", "mac": "00:00:5e:00:53:c2"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:c0"
  bmc: {address: "redfish://198.51.100.31/redfish/v1/Systems/1", credentialsName: db-1-bmc}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: db-2
  labels: {example.com/role: multipath}
  annotations:
    inspect.metal3.io: disabled
    inspect.metal3.io/hardwaredetails: |
      {"nics": [{"name": "eno1", "mac": "00:00:5e:00:53:d0"},
                {"name": "ens2f0", "mac": "00:00:5e:00:53:d1"},
                {"name": "ens2f1", "mac": "00:00:5e:00:53:d2"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:d0"
  bmc: {address: "redfish://198.51.100.32/redfish/v1/Systems/1", credentialsName: db-2-bmc}

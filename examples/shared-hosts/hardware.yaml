# The owner's side of `ferrule demo --shared-hosts`, for the namespace `hardware`.
# Every address is reserved for documentation, and nothing dials any of them.
apiVersion: metal3.io/v1alpha1
kind: HostDeployPolicy
metadata:
  name: teams
spec:
  hostClaimNamespaces:
    names: [team-a, team-b]
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPPool
metadata:
  name: lan
spec:
  sharedWith: [team-a, team-b]
  namePrefix: lan
  prefix: 24
  gateway: 192.0.2.1
  dnsServers: [192.0.2.53]
  pools:
    - {start: 192.0.2.100, end: 192.0.2.199}
---
apiVersion: v1
kind: Secret
metadata:
  name: bmc
stringData: {username: example, password: example}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-1
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-1", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:01"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:01"
  bmc: {address: "redfish://198.51.100.1/redfish/v1/Systems/1", credentialsName: bmc}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-2
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-2", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:02"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:02"
  bmc: {address: "redfish://198.51.100.2/redfish/v1/Systems/1", credentialsName: bmc}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-3
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-3", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:03"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:03"
  bmc: {address: "redfish://198.51.100.3/redfish/v1/Systems/1", credentialsName: bmc}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-4
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-4", "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:04"}]}
spec:
  online: true
  bootMACAddress: "00:00:5e:00:53:04"
  bmc: {address: "redfish://198.51.100.4/redfish/v1/Systems/1", credentialsName: bmc}

# What `ferrule demo --front-end openshift` applies in the namespace openshift-machine-api.
# The hosts' annotations take the place of hardware inspection.
apiVersion: v1
kind: Secret
metadata:
  name: bmc
stringData: {username: admin, password: example}
---
apiVersion: v1
kind: Secret
metadata:
  name: worker-user-data-managed
stringData: {userData: '{"ignition": {"version": "3.2.0"}}'}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-1
  labels: {rack: a}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-1", "cpu": {"count": 32}, "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:01", "ip": "192.0.2.11"}]}
spec:
  online: false
  bootMACAddress: "00:00:5e:00:53:01"
  bmc: {address: "redfish://198.51.100.1/", credentialsName: bmc}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-2
  labels: {rack: a}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-2", "cpu": {"count": 32}, "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:02", "ip": "192.0.2.12"}]}
spec:
  online: false
  bootMACAddress: "00:00:5e:00:53:02"
  bmc: {address: "redfish://198.51.100.2/", credentialsName: bmc}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-3
  labels: {rack: b}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-3", "cpu": {"count": 32}, "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:03", "ip": "192.0.2.13"}]}
spec:
  online: false
  bootMACAddress: "00:00:5e:00:53:03"
  bmc: {address: "redfish://198.51.100.3/", credentialsName: bmc}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: server-4
  labels: {rack: c}
  annotations:
    inspect.metal3.io/hardwaredetails: |
      {"hostname": "server-4", "cpu": {"count": 32}, "nics": [{"name": "eno1", "mac": "00:00:5e:00:53:04", "ip": "192.0.2.14"}]}
spec:
  online: false
  bootMACAddress: "00:00:5e:00:53:04"
  bmc: {address: "redfish://198.51.100.4/", credentialsName: bmc}
---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: workers
spec:
  replicas: 3
  selector:
    matchLabels: {machine.openshift.io/cluster-api-machineset: workers}
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machineset: workers
      annotations:
        ferrule.io/placement: |
          hardware: {minCPUs: 16}
          spread: {hostLabel: rack, policy: Required}
    spec:
      providerSpec:
        value:
          customDeploy: {method: install_coreos}
          userData: {name: worker-user-data-managed}

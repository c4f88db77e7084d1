# What the running machine holds, and one free host.
apiVersion: ipam.metal3.io/v1alpha1
kind: IPClaim
metadata:
  name: t-3-p
  labels: {cluster.x-k8s.io/cluster-name: c}
  finalizers: [metal3data.infrastructure.cluster.x-k8s.io, ipclaim.ipam.metal3.io]
  ownerReferences: [{kind: Metal3Data, name: t-3, controller: true}]
spec:
  pool: {name: p, namespace: NAMESPACE}
status:
  address: {name: p-192-0-2-57, namespace: NAMESPACE}
---
apiVersion: ipam.metal3.io/v1alpha1
kind: IPAddress
metadata:
  name: p-192-0-2-57
  labels: {cluster.x-k8s.io/cluster-name: c}
  finalizers: [ipaddress.ipam.metal3.io]
  ownerReferences: [{kind: IPPool, name: p}, {kind: IPClaim, name: t-3-p}]
spec:
  address: 192.0.2.57
  prefix: 24
  pool: {name: p, namespace: NAMESPACE}
  claim: {name: t-3-p, namespace: NAMESPACE}
---
apiVersion: v1
kind: Secret
metadata:
  name: old-networkdata
  labels: {cluster.x-k8s.io/cluster-name: c}
  ownerReferences: [{kind: Metal3Data, name: t-3, controller: true}]
type: infrastructure.cluster.x-k8s.io/secret
stringData:
  networkData: "networks: [{id: lan, ip_address: 192.0.2.57}]  # in upstream's own spelling"
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: h0
  labels: {cluster.x-k8s.io/cluster-name: c}
  annotations: {clusterctl.cluster.x-k8s.io/block-move: ""}
  ownerReferences: HOST_OWNERS
spec:
  online: true
  automatedCleaningMode: metadata
  bmc: {address: "redfish://198.51.100.1/", credentialsName: h0-bmc}
  consumerRef: {apiVersion: infrastructure.cluster.x-k8s.io/VERSION, kind: Metal3Machine, name: old, namespace: NAMESPACE}
  image: {url: "https://images.example.com/old.raw", checksum: "https://images.example.com/old.md5", format: raw}
  userData: {name: old-bootstrap, namespace: NAMESPACE}
  networkData: {name: old-networkdata, namespace: NAMESPACE}
status:
  errorCount: 0
  errorMessage: ""
  operationalStatus: OK
  poweredOn: true
  provisioningFailCount: 0
  provisioning: {ID: "", state: provisioned}
  hardware: {hostname: old, nics: [{name: eno1, mac: "00:00:5e:00:53:01"}]}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: h1}
spec: {online: false}
status:
  errorCount: 0
  errorMessage: ""
  operationalStatus: OK
  poweredOn: false
  provisioningFailCount: 0
  provisioning: {ID: "", state: available}
  hardware: {hostname: new, nics: [{name: eno1, mac: "00:00:5e:00:53:02"}]}

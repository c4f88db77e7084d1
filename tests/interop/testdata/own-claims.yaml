# A user's own claims, as for virtual IPs. They belong to no Cluster, so a move never pauses them.
apiVersion: ipam.metal3.io/v1alpha1
kind: IPClaim
metadata:
  name: {{.Name}}
spec:
  pool: {name: nodes}
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  name: {{.Name}}
spec:
  poolRef: {apiGroup: ipam.metal3.io, kind: IPPool, name: nodes}

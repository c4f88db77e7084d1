# For a tenant's namespace. Each machine has one host, and each claim one address.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: shared-hardware
spec:
  hard:
    count/metal3machines.infrastructure.cluster.x-k8s.io: "2"
    count/ipclaims.ipam.metal3.io: "3"
    count/ipaddressclaims.ipam.cluster.x-k8s.io: "0"

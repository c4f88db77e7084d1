# One more worker for examples/demo.yaml, with a host. NUMBER and OCTET are filled in.
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: spare-NUMBER
spec:
  online: false
  bootMACAddress: "00:00:5e:00:53:OCTET"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: extra-NUMBER
spec:
  clusterName: demo
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: extra-NUMBER}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: extra-NUMBER}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: extra-NUMBER
spec:
  dataTemplate: {name: nodes}
  image:
    url: https://images.example.com/node.qcow2
    checksum: https://images.example.com/node.qcow2.sha256sum

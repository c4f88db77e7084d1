apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3ClusterTemplate
metadata:
  name: next
spec:
  template:
    spec: {cloudProviderEnabled: false}

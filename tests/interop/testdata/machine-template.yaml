apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: {{.Name}}
spec:
  nodeReuse: {{.NodeReuse}}
  template:
    spec:
      dataTemplate: {name: nodes}
      image:
        url: {{.Image}}
        checksum: {{.Image}}.sha256sum
        checksumType: sha256
        diskFormat: qcow2

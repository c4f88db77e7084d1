apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: {{.Name}}
  {{- if eq .Name "control-plane"}}
  labels: {cluster.x-k8s.io/control-plane: ""}
  {{- end}}
spec:
  clusterName: {{.Cluster}}
  bootstrap: {dataSecretName: bootstrap}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: {{.Name}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: {{.Name}}
spec:
  hostSelector:
    matchLabels: {example.com/rack: rack-{{.Rack}}}
  {{- if eq .Name "custom"}}
  automatedCleaningMode: disabled
  customDeploy: {method: install_coreos}
  metaData: {name: own-metadata}
  {{- else}}
  dataTemplate: {name: nodes}
  image: {url: {{.Image}}, checksum: {{.Image}}.sha256sum, checksumType: sha256, diskFormat: qcow2}
  {{- end}}

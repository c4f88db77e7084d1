apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3ClusterTemplate
metadata:
  name: metal
spec:
  template:
    spec: {cloudProviderEnabled: false}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: metal
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration: {encryptionAlgorithm: ECDSA-P256}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: workers
spec:
  template:
    spec: {format: cloud-config}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: metal
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3ClusterTemplate, name: metal}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: metal}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3MachineTemplate, name: metal}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: workers}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3MachineTemplate, name: metal}
  variables:
    - name: endpoint
      required: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            host: {type: string}
            port: {type: integer}
    - name: workerImage
      required: true
      schema:
        openAPIV3Schema: {type: string}
  patches:
    - name: variables
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: Metal3ClusterTemplate
            matchResources: {infrastructureCluster: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/controlPlaneEndpoint
              valueFrom: {variable: endpoint}
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: Metal3MachineTemplate
            matchResources:
              machineDeploymentClass: {names: [worker]}
          jsonPatches:
            - op: replace
              path: /spec/template/spec/image/url
              valueFrom: {variable: workerImage}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: {{.Cluster}}
spec:
  topology:
    classRef: {name: metal}
    version: v1.34.3
    controlPlane: {replicas: 1}
    workers:
      machineDeployments:
        - {class: worker, name: workers, replicas: 1}
    variables:
      - name: workerImage
        value: {{.Image}}
      - name: endpoint
        value: {host: {{.Host}}, port: {{.Port}}}

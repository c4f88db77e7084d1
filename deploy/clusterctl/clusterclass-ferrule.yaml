# kubeadm clusters whose endpoint is announced by kube-vip.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: ferrule
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3ClusterTemplate, name: ferrule}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: ferrule}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3MachineTemplate, name: ferrule}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: ferrule}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3MachineTemplate, name: ferrule}
  variables:
    - name: controlPlaneEndpoint
      required: true
      schema:
        openAPIV3Schema:
          description: A free address on the nodes' network, outside their pool.
          type: object
          required: [host]
          properties:
            host: {type: string}
            port: {type: integer, default: 6443}
    - name: image
      required: true
      schema:
        openAPIV3Schema:
          description: A disk image with cloud-init, kubeadm and a container runtime.
          type: object
          required: [url, checksum]
          properties:
            url: {type: string}
            checksum: {type: string}
            checksumType: {type: string, default: sha256}
            diskFormat: {type: string, default: qcow2}
    - name: dataTemplate
      required: true
      schema:
        openAPIV3Schema:
          description: A Metal3DataTemplate with the keys name, vip_address, vip_port and vip_interface.
          type: string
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
              valueFrom: {variable: controlPlaneEndpoint}
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: Metal3MachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass: {names: [worker]}
          jsonPatches:
            - op: replace
              path: /spec/template/spec/image
              valueFrom: {variable: image}
            - op: replace
              path: /spec/template/spec/dataTemplate/name
              valueFrom: {variable: dataTemplate}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3ClusterTemplate
metadata:
  name: ferrule
spec:
  template:
    spec: {cloudProviderEnabled: false}
---
# The variables replace both values.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: ferrule
spec:
  template:
    spec:
      dataTemplate: {name: unset}
      image:
        url: https://unset.invalid/image
        checksum: https://unset.invalid/checksum
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: ferrule
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.name }}"
          kubeletExtraArgs:
            - {name: node-labels, value: "metal3.io/uuid={{ ds.meta_data.uuid }}"}
---
# cloud-init fills in each ds.meta_data key on the node. Ironic supplies `uuid`.
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: ferrule
spec:
  template:
    spec:
      kubeadmConfigSpec:
        initConfiguration:
          nodeRegistration:
            name: "{{ ds.meta_data.name }}"
            kubeletExtraArgs:
              - {name: node-labels, value: "metal3.io/uuid={{ ds.meta_data.uuid }}"}
        joinConfiguration:
          nodeRegistration:
            name: "{{ ds.meta_data.name }}"
            kubeletExtraArgs:
              - {name: node-labels, value: "metal3.io/uuid={{ ds.meta_data.uuid }}"}
        # On the first node, admin.conf has no rights until kubeadm has reached the API server, which
        # it does through kube-vip.
        preKubeadmCommands:
          - >-
            if [ -f /run/kubeadm/kubeadm.yaml ]; then
            sed -i 's#path: /etc/kubernetes/admin.conf#path: /etc/kubernetes/super-admin.conf#'
            /etc/kubernetes/manifests/kube-vip.yaml; fi
        files:
          - path: /etc/kubernetes/manifests/kube-vip.yaml
            owner: root:root
            permissions: "0600"
            content: |
              apiVersion: v1
              kind: Pod
              metadata:
                name: kube-vip
                namespace: kube-system
              spec:
                hostNetwork: true
                hostAliases:
                  - {ip: 127.0.0.1, hostnames: [kubernetes]}
                containers:
                  - name: kube-vip
                    image: ghcr.io/kube-vip/kube-vip:v0.8.10
                    args: [manager]
                    env:
                      - {name: address, value: "{{ ds.meta_data.vip_address }}"}
                      - {name: port, value: "{{ ds.meta_data.vip_port }}"}
                      - {name: vip_interface, value: "{{ ds.meta_data.vip_interface }}"}
                      - {name: vip_arp, value: "true"}
                      - {name: vip_leaderelection, value: "true"}
                      - {name: cp_enable, value: "true"}
                    securityContext:
                      capabilities:
                        add: [NET_ADMIN, NET_RAW]
                    volumeMounts:
                      - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}
                volumes:
                  - name: kubeconfig
                    hostPath:
                      path: /etc/kubernetes/admin.conf

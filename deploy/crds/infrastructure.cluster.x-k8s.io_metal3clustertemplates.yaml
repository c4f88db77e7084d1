# Generated from crates/api by: FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-metal3
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: metal3clustertemplates.infrastructure.cluster.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: ferrule-webhook
          namespace: ferrule-system
          path: /convert
      conversionReviewVersions:
      - v1
      - v1beta1
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: Metal3ClusterTemplate
    listKind: Metal3ClusterTemplateList
    plural: metal3clustertemplates
    shortNames:
    - m3ct
    singular: metal3clustertemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A pattern for Metal3Clusters, used by a ClusterClass.
        properties:
          apiVersion:
            description: The group and version.
            type: string
          kind:
            description: The kind.
            type: string
          metadata:
            type: object
          spec:
            description: The desired state.
            properties:
              template:
                description: What each Metal3Cluster starts from.
                properties:
                  spec:
                    description: The Metal3Cluster's spec.
                    properties:
                      cloudProviderEnabled:
                        description: Whether a cloud provider sets the providerID of Nodes. If not, Ferrule does.
                        type: boolean
                      controlPlaneEndpoint:
                        description: >-
                          Where the cluster's API server is reached. It may be set later, or come from a
                          pool.
                        properties:
                          host:
                            description: A DNS name or an IP address.
                            type: string
                          port:
                            description: The TCP port.
                            format: int32
                            type: integer
                        type: object
                      controlPlaneEndpointFromPool:
                        description: >-
                          A pool that supplies the endpoint's address. The cluster holds it until it is
                          deleted.
                        properties:
                          apiGroup:
                            default: ipam.metal3.io
                            description: The pool's API group.
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          kind:
                            default: IPPool
                            description: The pool's kind.
                            pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                            type: string
                          name:
                            description: The pool's name, in the cluster's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                      failureDomains:
                        additionalProperties:
                          description: A group of hosts that can fail together, such as a rack.
                          properties:
                            attributes:
                              additionalProperties:
                                type: string
                              description: Free-form facts about the domain.
                              type: object
                            controlPlane:
                              description: Whether control-plane machines may be placed here.
                              type: boolean
                          type: object
                        description: The failure domains that machines can be spread over, by name.
                        type: object
                      maxConcurrentDeprovisions:
                        description: >-
                          How many of the cluster's hosts may be deprovisioning at a time. Unset means no
                          limit, and 0 holds every deletion.
                        format: int32
                        minimum: 0.0
                        type: integer
                      noCloudProvider:
                        description: The opposite of `cloudProviderEnabled`, and read only when that is unset.
                        type: boolean
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A pattern for Metal3Clusters, used by a ClusterClass.
        properties:
          apiVersion:
            description: The group and version.
            type: string
          kind:
            description: The kind.
            type: string
          metadata:
            type: object
          spec:
            description: The desired state.
            properties:
              template:
                description: What each Metal3Cluster starts from.
                properties:
                  metadata:
                    description: The Metal3Cluster's labels and annotations.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  spec:
                    description: The Metal3Cluster's spec.
                    properties:
                      cloudProviderEnabled:
                        description: Whether a cloud provider sets the providerID of Nodes. If not, Ferrule does.
                        type: boolean
                      controlPlaneEndpoint:
                        description: >-
                          Where the cluster's API server is reached. It may be set later, or come from a
                          pool.
                        properties:
                          host:
                            description: A DNS name or an IP address.
                            maxLength: 512
                            type: string
                          port:
                            description: The TCP port.
                            format: int32
                            maximum: 65535.0
                            minimum: 0.0
                            type: integer
                        type: object
                      controlPlaneEndpointFromPool:
                        description: >-
                          A pool that supplies the endpoint's address. The cluster holds it until it is
                          deleted.
                        properties:
                          apiGroup:
                            default: ipam.metal3.io
                            description: The pool's API group.
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          kind:
                            default: IPPool
                            description: The pool's kind.
                            pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                            type: string
                          name:
                            description: The pool's name, in the cluster's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                      failureDomains:
                        description: The failure domains that machines can be spread over.
                        items:
                          description: A group of hosts that can fail together, such as a rack.
                          properties:
                            attributes:
                              additionalProperties:
                                type: string
                              description: Free-form facts about the domain.
                              type: object
                            controlPlane:
                              description: Whether control-plane machines may be placed here.
                              type: boolean
                            name:
                              description: The value of the hosts' `infrastructure.cluster.x-k8s.io/failure-domain` label.
                              maxLength: 256
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 100
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      maxConcurrentDeprovisions:
                        description: >-
                          How many of the cluster's hosts may be deprovisioning at a time. Unset means no
                          limit, and 0 holds every deletion.
                        format: int32
                        minimum: 0.0
                        type: integer
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true

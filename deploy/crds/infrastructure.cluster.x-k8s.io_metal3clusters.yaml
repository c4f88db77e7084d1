# Generated from crates/api by: FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-metal3
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: metal3clusters.infrastructure.cluster.x-k8s.io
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
    kind: Metal3Cluster
    listKind: Metal3ClusterList
    plural: metal3clusters
    shortNames:
    - m3c
    - m3cluster
    - m3clusters
    - metal3c
    - metal3cluster
    singular: metal3cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .status.ready
      name: Provisioned
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: Endpoint
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.port
      name: Port
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: "The bare-metal side of a Cluster: its API endpoint and failure domains."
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
          status:
            description: The observed state.
            properties:
              conditions:
                description: Conditions in their v1beta1 form.
                items:
                  description: A condition in the form of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    reason:
                      description: The cause, as one CamelCase word.
                      type: string
                    severity:
                      description: "`Error`, `Warning` or `Info`, when the status is `False`."
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: What is reported on.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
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
                description: The failure domains offered to Cluster API, by name.
                type: object
              failureMessage:
                description: The cause of a failure, for people.
                type: string
              failureReason:
                description: The cause of a failure, as one word.
                type: string
              lastUpdated:
                description: When the status last changed.
                format: date-time
                type: string
              ready:
                description: True once the infrastructure is ready for use.
                type: boolean
              v1beta2:
                description: The status fields of v1beta2.
                properties:
                  conditions:
                    description: Conditions in their current form.
                    items:
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people. May be empty.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the object that was judged.
                          format: int64
                          minimum: 0.0
                          type: integer
                        reason:
                          description: The cause, as one CamelCase word.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: Whether it holds.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: What is reported on.
                          maxLength: 316
                          type: string
                      required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .status.initialization.provisioned
      name: Provisioned
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: Endpoint
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.port
      name: Port
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: "The bare-metal side of a Cluster: its API endpoint and failure domains."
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
          status:
            description: The observed state.
            properties:
              conditions:
                description: The current conditions.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people. May be empty.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that was judged.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause, as one CamelCase word.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What is reported on.
                      maxLength: 316
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deprecated:
                description: Status that is kept for older clients.
                properties:
                  v1beta1:
                    description: The status fields of v1beta1.
                    properties:
                      conditions:
                        description: Conditions in their v1beta1 form.
                        items:
                          description: A condition in the form of Cluster API v1beta1.
                          properties:
                            lastTransitionTime:
                              description: When the status last changed.
                              format: date-time
                              type: string
                            message:
                              description: The cause, for people.
                              type: string
                            reason:
                              description: The cause, as one CamelCase word.
                              type: string
                            severity:
                              description: "`Error`, `Warning` or `Info`, when the status is `False`."
                              type: string
                            status:
                              description: "`True`, `False` or `Unknown`."
                              type: string
                            type:
                              description: What is reported on.
                              type: string
                          required:
                          - type
                          - status
                          type: object
                        type: array
                      failureMessage:
                        description: The cause of a failure, for people.
                        type: string
                      failureReason:
                        description: The cause of a failure, as one word.
                        type: string
                    type: object
                type: object
              failureDomains:
                description: The failure domains offered to Cluster API.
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
              initialization:
                description: What Cluster API waits for before it creates machines.
                properties:
                  provisioned:
                    description: True once the infrastructure is ready for use. It never turns false again.
                    type: boolean
                type: object
              lastUpdated:
                description: When the status last changed.
                format: date-time
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

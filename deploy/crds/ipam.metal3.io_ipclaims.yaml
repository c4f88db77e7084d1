# Generated from crates/api by: FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: ipam-metal3
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: ipclaims.ipam.metal3.io
spec:
  group: ipam.metal3.io
  names:
    categories:
    - cluster-api
    kind: IPClaim
    listKind: IPClaimList
    plural: ipclaims
    shortNames:
    - ipc
    - ipclaim
    - m3ipc
    - m3ipclaim
    - m3ipclaims
    - metal3ipc
    - metal3ipclaim
    - metal3ipclaims
    singular: ipclaim
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool.name
      name: Pool
      type: string
    - jsonPath: .status.address.name
      name: Address
      type: string
    - jsonPath: .metadata.labels.ferrule\.io/machine
      name: Machine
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A request for one address from an IPPool.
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
              pool:
                description: The IPPool to draw on.
                properties:
                  apiVersion:
                    description: The object's group and version.
                    type: string
                  fieldPath:
                    description: A field within the object. Not used.
                    type: string
                  kind:
                    description: The object's kind.
                    type: string
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                  resourceVersion:
                    description: The object's resource version. Not used.
                    type: string
                  uid:
                    description: The object's UID. Not used.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            required:
            - pool
            type: object
          status:
            description: The observed state.
            properties:
              address:
                description: The IPAddress that answers the claim.
                properties:
                  apiVersion:
                    description: The object's group and version.
                    type: string
                  fieldPath:
                    description: A field within the object. Not used.
                    type: string
                  kind:
                    description: The object's kind.
                    type: string
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                  resourceVersion:
                    description: The object's resource version. Not used.
                    type: string
                  uid:
                    description: The object's UID. Not used.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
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
              errorMessage:
                description: Why the claim has no address.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

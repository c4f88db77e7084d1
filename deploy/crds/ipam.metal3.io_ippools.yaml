# Generated from crates/api by: FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: ipam-metal3
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: ippools.ipam.metal3.io
spec:
  group: ipam.metal3.io
  names:
    categories:
    - cluster-api
    kind: IPPool
    listKind: IPPoolList
    plural: ippools
    shortNames:
    - ipp
    - ippool
    - m3ipp
    - m3ippool
    - m3ippools
    - metal3ipp
    - metal3ippool
    - metal3ippools
    singular: ippool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .status.total
      name: Total
      type: string
    - jsonPath: .status.used
      name: Used
      type: string
    - jsonPath: .status.free
      name: Free
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.provider.name
      name: Provider
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Ranges of addresses that IPClaims and IPAddressClaims in its namespace draw on.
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
              allocationStrategy:
                default: sequential
                description: Whether a claim gets the lowest free address of a range, or a random one.
                enum:
                - sequential
                - random
                type: string
              clusterName:
                description: The Cluster that owns the pool. The pool is paused, moved and deleted with it.
                type: string
              dnsServers:
                description: The DNS servers, for ranges that set none.
                items:
                  anyOf:
                  - format: ipv4
                  - format: ipv6
                  pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                  type: string
                type: array
              excluded:
                description: "What is never handed out: addresses, `first-last` ranges and CIDRs."
                items:
                  pattern: ^[0-9a-fA-F:.]+(/[0-9]{1,3}| *- *[0-9a-fA-F:.]+)?$
                  type: string
                type: array
              gateway:
                anyOf:
                - format: ipv4
                - format: ipv6
                description: The gateway, for ranges that set none.
                pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                type: string
              namePrefix:
                description: How the names of the pool's IPAddress objects begin.
                minLength: 1
                type: string
              pools:
                description: The ranges, used up in this order. A provider with ranges of its own needs none.
                items:
                  description: A range of addresses. It needs a `start` or a `subnet`.
                  properties:
                    dnsServers:
                      description: The DNS servers of these addresses.
                      items:
                        anyOf:
                        - format: ipv4
                        - format: ipv6
                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                        type: string
                      type: array
                    end:
                      anyOf:
                      - format: ipv4
                      - format: ipv6
                      description: The last address.
                      pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                      type: string
                    gateway:
                      anyOf:
                      - format: ipv4
                      - format: ipv6
                      description: The gateway of these addresses.
                      pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                      type: string
                    prefix:
                      description: The prefix length of these addresses.
                      format: int64
                      maximum: 128.0
                      type: integer
                    start:
                      anyOf:
                      - format: ipv4
                      - format: ipv6
                      description: The first address.
                      pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                      type: string
                    subnet:
                      description: A CIDR that the range stays inside.
                      format: cidr
                      pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})/[0-9]+$
                      type: string
                  type: object
                type: array
              preAllocations:
                additionalProperties:
                  anyOf:
                  - format: ipv4
                  - format: ipv6
                  pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                  type: string
                description: Addresses that are reserved for claims, by the claim's name.
                type: object
              prefix:
                description: The prefix length, for ranges that set none.
                format: int64
                maximum: 128.0
                type: integer
              provider:
                description: The IPAM server that leases the addresses. If unset, the default one.
                properties:
                  name:
                    description: The name under which it is registered.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  parameters:
                    additionalProperties:
                      type: string
                    description: Settings that it alone gives meaning, such as a prefix. They are not secret.
                    type: object
                required:
                - name
                type: object
              reuseDelaySeconds:
                description: How long a released address rests before it is handed out again.
                format: int32
                minimum: 0.0
                type: integer
              separateNetwork:
                description: >-
                  Whether the pool is a network of its own, whose addresses other pools may hand
                  out too.
                type: boolean
              sharedFrom:
                description: >-
                  A pool of another namespace, which gives this one all its addresses. It cannot
                  change, and goes with no other field but `namePrefix` and `clusterName`.
                properties:
                  name:
                    description: Its name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  namespace:
                    description: Its namespace.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - namespace
                - name
                type: object
              sharedWith:
                description: >-
                  The namespaces whose pools may draw on this one. To remove one takes no address
                  back.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 1000
                type: array
            required:
            - namePrefix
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
              free:
                description: How many addresses are left.
                type: string
              indexes:
                additionalProperties:
                  type: string
                description: Each claim's address. A view of the IPAddress objects; it may be cut short.
                type: object
              lastUpdated:
                description: When the allocations last changed.
                format: date-time
                type: string
              total:
                description: How many addresses the pool has.
                type: string
              used:
                description: How many addresses are taken.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

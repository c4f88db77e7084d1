# Generated from crates/api by: FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: ipam-metal3
    clusterctl.cluster.x-k8s.io: ""
  name: ipaddresses.ipam.metal3.io
spec:
  group: ipam.metal3.io
  names:
    categories:
    - metal3
    kind: IPAddress
    listKind: IPAddressList
    plural: ipaddresses
    shortNames:
    - ipa
    - ipaddress
    - m3ipa
    - m3ipaddress
    - m3ipaddresses
    - metal3ipa
    - metal3ipaddress
    - metal3ipaddresses
    singular: ipaddress
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .spec.pool.name
      name: Pool
      type: string
    - jsonPath: .spec.claim.name
      name: Claim
      type: string
    - jsonPath: .metadata.labels.ferrule\.io/machine
      name: Machine
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .metadata.annotations.ferrule\.io/reusable-after
      name: Reusable after
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One address of an IPPool, taken for as long as this object exists.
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
              address:
                anyOf:
                - format: ipv4
                - format: ipv6
                description: The address.
                pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                type: string
              claim:
                description: The IPClaim that holds it.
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
              dnsServers:
                description: The DNS servers of its network.
                items:
                  anyOf:
                  - format: ipv4
                  - format: ipv6
                  pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                  type: string
                type: array
              gateway:
                anyOf:
                - format: ipv4
                - format: ipv6
                description: The gateway of its network.
                pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                type: string
              pool:
                description: The IPPool that it belongs to.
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
              prefix:
                description: The prefix length of its network.
                format: int64
                maximum: 128.0
                type: integer
            required:
            - address
            - pool
            - claim
            type: object
        type: object
    served: true
    storage: true

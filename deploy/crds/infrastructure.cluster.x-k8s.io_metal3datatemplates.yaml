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
  name: metal3datatemplates.infrastructure.cluster.x-k8s.io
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
    kind: Metal3DataTemplate
    listKind: Metal3DataTemplateList
    plural: metal3datatemplates
    shortNames:
    - m3dt
    - m3datatemplate
    - m3datatemplates
    - metal3dt
    - metal3datatemplate
    singular: metal3datatemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Describes the metaData and networkData that cloud-init gets on each machine.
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
              clusterName:
                description: "Deprecated and not used: any cluster in the namespace can use the template."
                type: string
              metaData:
                description: The keys of the metaData Secret. Unset means that none is rendered.
                properties:
                  dnsServersFromIPPool:
                    description: The DNS servers of the machine's address in a pool, separated by commas.
                    items:
                      description: A key with a fact about the machine's address in a pool.
                      properties:
                        apiGroup:
                          default: ipam.metal3.io
                          description: The pool's API group.
                          type: string
                        key:
                          description: The key to set.
                          type: string
                        kind:
                          default: IPPool
                          description: The pool's kind.
                          type: string
                        name:
                          description: The pool's name.
                          type: string
                        slot:
                          description: >-
                            Names a further address in the pool. References with the same slot share an
                            address.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                  fromAnnotations:
                    description: Values of annotations; empty where the annotation is absent.
                    items:
                      description: A key with the value of an annotation.
                      properties:
                        annotation:
                          description: The annotation's key.
                          type: string
                        key:
                          description: The key to set.
                          type: string
                        object:
                          description: The object that has the annotation.
                          enum:
                          - machine
                          - metal3machine
                          - baremetalhost
                          type: string
                      required:
                      - key
                      - object
                      - annotation
                      type: object
                    type: array
                  fromControlPlaneEndpoint:
                    description: The host or port of the cluster's control-plane endpoint.
                    items:
                      description: A key with a part of the control-plane endpoint.
                      properties:
                        key:
                          description: The key to set.
                          type: string
                        part:
                          default: host
                          description: The part to take.
                          enum:
                          - host
                          - port
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                  fromHostInterfaces:
                    description: MAC addresses of the host.
                    items:
                      description: A key with a MAC address of the host. Set `interface` or `fromBootMAC`.
                      properties:
                        fromBootMAC:
                          description: Takes the host's `spec.bootMACAddress`.
                          type: boolean
                        interface:
                          description: The NIC's name, as inspection found it.
                          type: string
                        key:
                          description: The key to set.
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                  fromLabels:
                    description: Values of labels; empty where the label is absent.
                    items:
                      description: A key with the value of a label.
                      properties:
                        key:
                          description: The key to set.
                          type: string
                        label:
                          description: The label's key.
                          type: string
                        object:
                          description: The object that has the label.
                          enum:
                          - machine
                          - metal3machine
                          - baremetalhost
                          type: string
                      required:
                      - key
                      - object
                      - label
                      type: object
                    type: array
                  gatewaysFromIPPool:
                    description: The gateway of the machine's address in a pool.
                    items:
                      description: A key with a fact about the machine's address in a pool.
                      properties:
                        apiGroup:
                          default: ipam.metal3.io
                          description: The pool's API group.
                          type: string
                        key:
                          description: The key to set.
                          type: string
                        kind:
                          default: IPPool
                          description: The pool's kind.
                          type: string
                        name:
                          description: The pool's name.
                          type: string
                        slot:
                          description: >-
                            Names a further address in the pool. References with the same slot share an
                            address.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                  indexes:
                    description: Numbers that are computed from the machine's index.
                    items:
                      description: A key with `offset + index * step`, between a prefix and a suffix.
                      properties:
                        key:
                          description: The key to set.
                          type: string
                        offset:
                          description: The number for index 0.
                          format: int32
                          type: integer
                        prefix:
                          description: Text before the number.
                          type: string
                        step:
                          default: 1
                          description: The distance between the numbers of neighbouring indexes.
                          format: int32
                          type: integer
                        suffix:
                          description: Text after the number.
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                  ipAddressesFromIPPool:
                    description: The machine's address in a pool.
                    items:
                      description: A key with a fact about the machine's address in a pool.
                      properties:
                        apiGroup:
                          default: ipam.metal3.io
                          description: The pool's API group.
                          type: string
                        key:
                          description: The key to set.
                          type: string
                        kind:
                          default: IPPool
                          description: The pool's kind.
                          type: string
                        name:
                          description: The pool's name.
                          type: string
                        slot:
                          description: >-
                            Names a further address in the pool. References with the same slot share an
                            address.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                  namespaces:
                    description: The machine's namespace.
                    items:
                      description: A key with the namespace.
                      properties:
                        key:
                          description: The key to set.
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                  objectNames:
                    description: The name of the Machine, Metal3Machine or host.
                    items:
                      description: A key with an object's name.
                      properties:
                        key:
                          description: The key to set.
                          type: string
                        object:
                          description: The object whose name is taken.
                          enum:
                          - machine
                          - metal3machine
                          - baremetalhost
                          type: string
                      required:
                      - key
                      - object
                      type: object
                    type: array
                  prefixesFromIPPool:
                    description: The prefix length of the machine's address in a pool.
                    items:
                      description: A key with a fact about the machine's address in a pool.
                      properties:
                        apiGroup:
                          default: ipam.metal3.io
                          description: The pool's API group.
                          type: string
                        key:
                          description: The key to set.
                          type: string
                        kind:
                          default: IPPool
                          description: The pool's kind.
                          type: string
                        name:
                          description: The pool's name.
                          type: string
                        slot:
                          description: >-
                            Names a further address in the pool. References with the same slot share an
                            address.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                  strings:
                    description: Fixed text.
                    items:
                      description: A key with fixed text.
                      properties:
                        key:
                          description: The key to set.
                          type: string
                        value:
                          description: The text.
                          type: string
                      required:
                      - key
                      - value
                      type: object
                    type: array
                type: object
              networkData:
                description: The content of the networkData Secret. Unset means that none is rendered.
                properties:
                  links:
                    description: The interfaces.
                    properties:
                      bonds:
                        description: Bonds of other links.
                        items:
                          description: A bond.
                          properties:
                            bondLinks:
                              description: The ids of the member links.
                              items:
                                type: string
                              type: array
                            bondMode:
                              description: How traffic is spread over the members.
                              enum:
                              - balance-rr
                              - active-backup
                              - balance-xor
                              - broadcast
                              - balance-tlb
                              - balance-alb
                              - 802.3ad
                              type: string
                            bondXmitHashPolicy:
                              description: The headers that choose a member, in the modes that hash.
                              enum:
                              - layer2
                              - layer3+4
                              - layer2+3
                              - ""
                              type: string
                            id:
                              description: What other links and networks call this link.
                              type: string
                            macAddress:
                              description: The bond's MAC address.
                              properties:
                                fromAnnotation:
                                  description: An annotation that holds the address.
                                  properties:
                                    annotation:
                                      description: The annotation's key.
                                      type: string
                                    object:
                                      description: The object that has the annotation.
                                      enum:
                                      - machine
                                      - metal3machine
                                      - baremetalhost
                                      - ""
                                      type: string
                                  required:
                                  - object
                                  - annotation
                                  type: object
                                fromHostInterface:
                                  description: The name of one of the host's NICs, as inspection found it.
                                  type: string
                                fromNIC:
                                  description: One of the host's NICs, by what inspection found out about it.
                                  properties:
                                    index:
                                      description: >-
                                        Which of several matching NICs, counted from 0 in the order of their MAC
                                        addresses.
                                      format: int32
                                      type: integer
                                    minSpeedGbps:
                                      description: Its least speed, in gigabits per second.
                                      format: int32
                                      type: integer
                                    model:
                                      description: >-
                                        Text that its model must contain, in any case. Inspection gives the vendor's
                                        and the product's id, such as `0x8086 0x1572`.
                                      type: string
                                    pxe:
                                      description: Whether the host boots from it over the network.
                                      type: boolean
                                    switchName:
                                      description: The system name that the switch at the other end announces over LLDP.
                                      type: string
                                    switchPort:
                                      description: The port id that the switch announces.
                                      type: string
                                  type: object
                                string:
                                  description: The address itself.
                                  type: string
                              type: object
                            mtu:
                              default: 1500
                              description: The largest packet, in bytes.
                              format: int32
                              maximum: 9000.0
                              type: integer
                            name:
                              description: The name to ask for on the host.
                              maxLength: 15
                              pattern: ^[a-zA-Z][a-zA-Z0-9._-]*$
                              type: string
                            parameters:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              description: Further bonding options of any JSON type, each rendered as `bond_<name>`.
                              type: object
                          required:
                          - id
                          - macAddress
                          - bondMode
                          type: object
                        type: array
                      ethernets:
                        description: Physical or virtual NICs.
                        items:
                          description: A NIC.
                          properties:
                            id:
                              description: What other links and networks call this link.
                              type: string
                            macAddress:
                              description: The MAC address that identifies the NIC.
                              properties:
                                fromAnnotation:
                                  description: An annotation that holds the address.
                                  properties:
                                    annotation:
                                      description: The annotation's key.
                                      type: string
                                    object:
                                      description: The object that has the annotation.
                                      enum:
                                      - machine
                                      - metal3machine
                                      - baremetalhost
                                      - ""
                                      type: string
                                  required:
                                  - object
                                  - annotation
                                  type: object
                                fromHostInterface:
                                  description: The name of one of the host's NICs, as inspection found it.
                                  type: string
                                fromNIC:
                                  description: One of the host's NICs, by what inspection found out about it.
                                  properties:
                                    index:
                                      description: >-
                                        Which of several matching NICs, counted from 0 in the order of their MAC
                                        addresses.
                                      format: int32
                                      type: integer
                                    minSpeedGbps:
                                      description: Its least speed, in gigabits per second.
                                      format: int32
                                      type: integer
                                    model:
                                      description: >-
                                        Text that its model must contain, in any case. Inspection gives the vendor's
                                        and the product's id, such as `0x8086 0x1572`.
                                      type: string
                                    pxe:
                                      description: Whether the host boots from it over the network.
                                      type: boolean
                                    switchName:
                                      description: The system name that the switch at the other end announces over LLDP.
                                      type: string
                                    switchPort:
                                      description: The port id that the switch announces.
                                      type: string
                                  type: object
                                string:
                                  description: The address itself.
                                  type: string
                              type: object
                            mtu:
                              default: 1500
                              description: The largest packet, in bytes.
                              format: int32
                              maximum: 9000.0
                              type: integer
                            name:
                              description: The name that the interface gets on the host.
                              maxLength: 15
                              pattern: ^[a-zA-Z][a-zA-Z0-9._-]*$
                              type: string
                            type:
                              description: The sort of NIC; `phy` for a physical one.
                              enum:
                              - bridge
                              - dvs
                              - hw_veb
                              - hyperv
                              - ovs
                              - tap
                              - vhostuser
                              - vif
                              - phy
                              type: string
                          required:
                          - id
                          - type
                          - macAddress
                          type: object
                        type: array
                      vlans:
                        description: VLANs on other links.
                        items:
                          description: A VLAN.
                          properties:
                            id:
                              description: What other links and networks call this link.
                              type: string
                            macAddress:
                              description: The VLAN interface's MAC address.
                              properties:
                                fromAnnotation:
                                  description: An annotation that holds the address.
                                  properties:
                                    annotation:
                                      description: The annotation's key.
                                      type: string
                                    object:
                                      description: The object that has the annotation.
                                      enum:
                                      - machine
                                      - metal3machine
                                      - baremetalhost
                                      - ""
                                      type: string
                                  required:
                                  - object
                                  - annotation
                                  type: object
                                fromHostInterface:
                                  description: The name of one of the host's NICs, as inspection found it.
                                  type: string
                                fromNIC:
                                  description: One of the host's NICs, by what inspection found out about it.
                                  properties:
                                    index:
                                      description: >-
                                        Which of several matching NICs, counted from 0 in the order of their MAC
                                        addresses.
                                      format: int32
                                      type: integer
                                    minSpeedGbps:
                                      description: Its least speed, in gigabits per second.
                                      format: int32
                                      type: integer
                                    model:
                                      description: >-
                                        Text that its model must contain, in any case. Inspection gives the vendor's
                                        and the product's id, such as `0x8086 0x1572`.
                                      type: string
                                    pxe:
                                      description: Whether the host boots from it over the network.
                                      type: boolean
                                    switchName:
                                      description: The system name that the switch at the other end announces over LLDP.
                                      type: string
                                    switchPort:
                                      description: The port id that the switch announces.
                                      type: string
                                  type: object
                                string:
                                  description: The address itself.
                                  type: string
                              type: object
                            mtu:
                              default: 1500
                              description: The largest packet, in bytes.
                              format: int32
                              maximum: 9000.0
                              type: integer
                            name:
                              description: The name to ask for on the host.
                              maxLength: 15
                              pattern: ^[a-zA-Z][a-zA-Z0-9._-]*$
                              type: string
                            vlanID:
                              description: The VLAN tag.
                              format: int32
                              maximum: 4096.0
                              type: integer
                            vlanLink:
                              description: The id of the parent link.
                              type: string
                          required:
                          - id
                          - macAddress
                          - vlanID
                          - vlanLink
                          type: object
                        type: array
                    type: object
                  networks:
                    description: The addresses and routes on those interfaces.
                    properties:
                      ipv4:
                        description: Networks with an IPv4 address from a pool.
                        items:
                          description: "A network with an address from a pool: that of `fromPoolAnnotation`, else `fromPoolRef`, else `ipAddressFromIPPool`."
                          properties:
                            fromPoolAnnotation:
                              description: An annotation that holds the name of an IPPool.
                              properties:
                                annotation:
                                  description: The annotation's key.
                                  type: string
                                object:
                                  description: The object that has the annotation.
                                  enum:
                                  - machine
                                  - metal3machine
                                  - baremetalhost
                                  - ""
                                  type: string
                                slot:
                                  description: >-
                                    Names a further address in the pool. References with the same slot share an
                                    address.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - object
                              - annotation
                              type: object
                            fromPoolRef:
                              description: A pool of any IPAM provider.
                              properties:
                                apiGroup:
                                  default: ipam.metal3.io
                                  description: The pool's API group.
                                  type: string
                                kind:
                                  default: IPPool
                                  description: The pool's kind.
                                  type: string
                                name:
                                  description: The pool's name.
                                  type: string
                                slot:
                                  description: >-
                                    Names a further address in the pool. References with the same slot share an
                                    address.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            id:
                              description: The network's name.
                              type: string
                            ipAddressFromIPPool:
                              description: The name of an IPPool.
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              type: string
                            routes:
                              description: The routes. No default route is implied.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            - ""
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
                                        properties:
                                          apiGroup:
                                            default: ipam.metal3.io
                                            description: The pool's API group.
                                            type: string
                                          kind:
                                            default: IPPool
                                            description: The pool's kind.
                                            type: string
                                          name:
                                            description: The pool's name.
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv4
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv4
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 32.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv4
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                      ipv4DHCP:
                        description: Networks that use DHCP.
                        items:
                          description: A network that gets its address when the host boots.
                          properties:
                            id:
                              description: The network's name.
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              type: string
                            routes:
                              description: Routes to add.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            - ""
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
                                        properties:
                                          apiGroup:
                                            default: ipam.metal3.io
                                            description: The pool's API group.
                                            type: string
                                          kind:
                                            default: IPPool
                                            description: The pool's kind.
                                            type: string
                                          name:
                                            description: The pool's name.
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv4
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv4
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 32.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv4
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                      ipv6:
                        description: Networks with an IPv6 address from a pool.
                        items:
                          description: "A network with an address from a pool: that of `fromPoolAnnotation`, else `fromPoolRef`, else `ipAddressFromIPPool`."
                          properties:
                            fromPoolAnnotation:
                              description: An annotation that holds the name of an IPPool.
                              properties:
                                annotation:
                                  description: The annotation's key.
                                  type: string
                                object:
                                  description: The object that has the annotation.
                                  enum:
                                  - machine
                                  - metal3machine
                                  - baremetalhost
                                  - ""
                                  type: string
                                slot:
                                  description: >-
                                    Names a further address in the pool. References with the same slot share an
                                    address.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - object
                              - annotation
                              type: object
                            fromPoolRef:
                              description: A pool of any IPAM provider.
                              properties:
                                apiGroup:
                                  default: ipam.metal3.io
                                  description: The pool's API group.
                                  type: string
                                kind:
                                  default: IPPool
                                  description: The pool's kind.
                                  type: string
                                name:
                                  description: The pool's name.
                                  type: string
                                slot:
                                  description: >-
                                    Names a further address in the pool. References with the same slot share an
                                    address.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            id:
                              description: The network's name.
                              type: string
                            ipAddressFromIPPool:
                              description: The name of an IPPool.
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              type: string
                            routes:
                              description: The routes. No default route is implied.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            - ""
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
                                        properties:
                                          apiGroup:
                                            default: ipam.metal3.io
                                            description: The pool's API group.
                                            type: string
                                          kind:
                                            default: IPPool
                                            description: The pool's kind.
                                            type: string
                                          name:
                                            description: The pool's name.
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv6
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv6
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 128.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv6
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                      ipv6DHCP:
                        description: Networks that use DHCPv6.
                        items:
                          description: A network that gets its address when the host boots.
                          properties:
                            id:
                              description: The network's name.
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              type: string
                            routes:
                              description: Routes to add.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            - ""
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
                                        properties:
                                          apiGroup:
                                            default: ipam.metal3.io
                                            description: The pool's API group.
                                            type: string
                                          kind:
                                            default: IPPool
                                            description: The pool's kind.
                                            type: string
                                          name:
                                            description: The pool's name.
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv6
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv6
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 128.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv6
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                      ipv6SLAAC:
                        description: Networks that use IPv6 stateless autoconfiguration.
                        items:
                          description: A network that gets its address when the host boots.
                          properties:
                            id:
                              description: The network's name.
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              type: string
                            routes:
                              description: Routes to add.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            - ""
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
                                        properties:
                                          apiGroup:
                                            default: ipam.metal3.io
                                            description: The pool's API group.
                                            type: string
                                          kind:
                                            default: IPPool
                                            description: The pool's kind.
                                            type: string
                                          name:
                                            description: The pool's name.
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv6
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv6
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 128.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv6
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                    type: object
                  services:
                    description: Services for the whole host.
                    properties:
                      dns:
                        description: The addresses of DNS servers.
                        items:
                          anyOf:
                          - format: ipv4
                          - format: ipv6
                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                          type: string
                        type: array
                      dnsFromIPPool:
                        description: The name of an IPPool whose DNS servers are added after those.
                        type: string
                    type: object
                type: object
              templateReference:
                description: Not used, and not stored.
                type: string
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
              indexes:
                additionalProperties:
                  format: int32
                  type: integer
                description: Each claim's index. A view of the Metal3Data objects; it may be cut short.
                type: object
              lastUpdated:
                description: When the indexes last changed.
                format: date-time
                type: string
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
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
        description: Describes the metaData and networkData that cloud-init gets on each machine.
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
              clusterName:
                description: "Deprecated and not used: any cluster in the namespace can use the template."
                type: string
              metaData:
                description: The keys of the metaData Secret. Unset means that none is rendered.
                properties:
                  dnsServersFromPool:
                    description: The DNS servers of the machine's address in a pool, separated by commas.
                    items:
                      description: A key with a fact about the machine's address in a pool.
                      properties:
                        apiGroup:
                          default: ipam.metal3.io
                          description: The pool's API group.
                          type: string
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        kind:
                          default: IPPool
                          description: The pool's kind.
                          type: string
                        name:
                          description: The pool's name.
                          minLength: 1
                          type: string
                        slot:
                          description: >-
                            Names a further address in the pool. References with the same slot share an
                            address.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  fromAnnotations:
                    description: Values of annotations; empty where the annotation is absent.
                    items:
                      description: A key with the value of an annotation.
                      properties:
                        annotation:
                          description: The annotation's key.
                          minLength: 1
                          type: string
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        object:
                          description: The object that has the annotation.
                          enum:
                          - machine
                          - metal3machine
                          - baremetalhost
                          type: string
                      required:
                      - key
                      - object
                      - annotation
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  fromControlPlaneEndpoint:
                    description: The host or port of the cluster's control-plane endpoint.
                    items:
                      description: A key with a part of the control-plane endpoint.
                      properties:
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        part:
                          default: host
                          description: The part to take.
                          enum:
                          - host
                          - port
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  fromHostInterfaces:
                    description: MAC addresses of the host.
                    items:
                      description: A key with a MAC address of the host. Set `interface` or `fromBootMAC`.
                      properties:
                        fromBootMAC:
                          description: Takes the host's `spec.bootMACAddress`.
                          type: boolean
                        interface:
                          description: The NIC's name, as inspection found it.
                          type: string
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  fromLabels:
                    description: Values of labels; empty where the label is absent.
                    items:
                      description: A key with the value of a label.
                      properties:
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        label:
                          description: The label's key.
                          minLength: 1
                          type: string
                        object:
                          description: The object that has the label.
                          enum:
                          - machine
                          - metal3machine
                          - baremetalhost
                          type: string
                      required:
                      - key
                      - object
                      - label
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  gatewaysFromPool:
                    description: The gateway of the machine's address in a pool.
                    items:
                      description: A key with a fact about the machine's address in a pool.
                      properties:
                        apiGroup:
                          default: ipam.metal3.io
                          description: The pool's API group.
                          type: string
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        kind:
                          default: IPPool
                          description: The pool's kind.
                          type: string
                        name:
                          description: The pool's name.
                          minLength: 1
                          type: string
                        slot:
                          description: >-
                            Names a further address in the pool. References with the same slot share an
                            address.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  indexes:
                    description: Numbers that are computed from the machine's index.
                    items:
                      description: A key with `offset + index * step`, between a prefix and a suffix.
                      properties:
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        offset:
                          description: The number for index 0.
                          format: int32
                          minimum: 0.0
                          type: integer
                        prefix:
                          description: Text before the number.
                          type: string
                        step:
                          default: 1
                          description: The distance between the numbers of neighbouring indexes.
                          format: int32
                          minimum: 1.0
                          type: integer
                        suffix:
                          description: Text after the number.
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  ipAddressesFromPool:
                    description: The machine's address in a pool.
                    items:
                      description: A key with a fact about the machine's address in a pool.
                      properties:
                        apiGroup:
                          default: ipam.metal3.io
                          description: The pool's API group.
                          type: string
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        kind:
                          default: IPPool
                          description: The pool's kind.
                          type: string
                        name:
                          description: The pool's name.
                          minLength: 1
                          type: string
                        slot:
                          description: >-
                            Names a further address in the pool. References with the same slot share an
                            address.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  namespaces:
                    description: The machine's namespace.
                    items:
                      description: A key with the namespace.
                      properties:
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  objectNames:
                    description: The name of the Machine, Metal3Machine or host.
                    items:
                      description: A key with an object's name.
                      properties:
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        object:
                          description: The object whose name is taken.
                          enum:
                          - machine
                          - metal3machine
                          - baremetalhost
                          type: string
                      required:
                      - key
                      - object
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  prefixesFromPool:
                    description: The prefix length of the machine's address in a pool.
                    items:
                      description: A key with a fact about the machine's address in a pool.
                      properties:
                        apiGroup:
                          default: ipam.metal3.io
                          description: The pool's API group.
                          type: string
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        kind:
                          default: IPPool
                          description: The pool's kind.
                          type: string
                        name:
                          description: The pool's name.
                          minLength: 1
                          type: string
                        slot:
                          description: >-
                            Names a further address in the pool. References with the same slot share an
                            address.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                  strings:
                    description: Fixed text.
                    items:
                      description: A key with fixed text.
                      properties:
                        key:
                          description: The key to set.
                          minLength: 1
                          type: string
                        value:
                          description: The text.
                          type: string
                      required:
                      - key
                      - value
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              networkData:
                description: The content of the networkData Secret. Unset means that none is rendered.
                properties:
                  links:
                    description: The interfaces.
                    properties:
                      bonds:
                        description: Bonds of other links.
                        items:
                          description: A bond.
                          properties:
                            bondLinks:
                              description: The ids of the member links.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: set
                            bondMode:
                              description: How traffic is spread over the members.
                              enum:
                              - balance-rr
                              - active-backup
                              - balance-xor
                              - broadcast
                              - balance-tlb
                              - balance-alb
                              - 802.3ad
                              type: string
                            bondXmitHashPolicy:
                              description: The headers that choose a member, in the modes that hash.
                              enum:
                              - layer2
                              - layer3+4
                              - layer2+3
                              type: string
                            id:
                              description: What other links and networks call this link.
                              minLength: 1
                              type: string
                            macAddress:
                              description: The bond's MAC address.
                              properties:
                                fromAnnotation:
                                  description: An annotation that holds the address.
                                  properties:
                                    annotation:
                                      description: The annotation's key.
                                      minLength: 1
                                      type: string
                                    object:
                                      description: The object that has the annotation.
                                      enum:
                                      - machine
                                      - metal3machine
                                      - baremetalhost
                                      type: string
                                  required:
                                  - object
                                  - annotation
                                  type: object
                                fromHostInterface:
                                  description: The name of one of the host's NICs, as inspection found it.
                                  type: string
                                fromNIC:
                                  description: One of the host's NICs, by what inspection found out about it.
                                  properties:
                                    index:
                                      description: >-
                                        Which of several matching NICs, counted from 0 in the order of their MAC
                                        addresses.
                                      format: int32
                                      minimum: 0.0
                                      type: integer
                                    minSpeedGbps:
                                      description: Its least speed, in gigabits per second.
                                      format: int32
                                      minimum: 1.0
                                      type: integer
                                    model:
                                      description: >-
                                        Text that its model must contain, in any case. Inspection gives the vendor's
                                        and the product's id, such as `0x8086 0x1572`.
                                      type: string
                                    pxe:
                                      description: Whether the host boots from it over the network.
                                      type: boolean
                                    switchName:
                                      description: The system name that the switch at the other end announces over LLDP.
                                      type: string
                                    switchPort:
                                      description: The port id that the switch announces.
                                      type: string
                                  type: object
                                string:
                                  description: The address itself.
                                  type: string
                              type: object
                            mtu:
                              default: 1500
                              description: The largest packet, in bytes.
                              format: int32
                              maximum: 9000.0
                              minimum: 1280.0
                              type: integer
                            name:
                              description: The name to ask for on the host.
                              maxLength: 15
                              pattern: ^[a-zA-Z][a-zA-Z0-9._-]*$
                              type: string
                            parameters:
                              description: Further bonding options, each rendered as `bond_<name>`.
                              items:
                                description: A bonding option.
                                properties:
                                  name:
                                    description: The option's name, such as `miimon`.
                                    minLength: 1
                                    type: string
                                  value:
                                    description: The option's value, of any JSON type.
                                    x-kubernetes-preserve-unknown-fields: true
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                          required:
                          - id
                          - macAddress
                          - bondMode
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - id
                        x-kubernetes-list-type: map
                      ethernets:
                        description: Physical or virtual NICs.
                        items:
                          description: A NIC.
                          properties:
                            id:
                              description: What other links and networks call this link.
                              minLength: 1
                              type: string
                            macAddress:
                              description: The MAC address that identifies the NIC.
                              properties:
                                fromAnnotation:
                                  description: An annotation that holds the address.
                                  properties:
                                    annotation:
                                      description: The annotation's key.
                                      minLength: 1
                                      type: string
                                    object:
                                      description: The object that has the annotation.
                                      enum:
                                      - machine
                                      - metal3machine
                                      - baremetalhost
                                      type: string
                                  required:
                                  - object
                                  - annotation
                                  type: object
                                fromHostInterface:
                                  description: The name of one of the host's NICs, as inspection found it.
                                  type: string
                                fromNIC:
                                  description: One of the host's NICs, by what inspection found out about it.
                                  properties:
                                    index:
                                      description: >-
                                        Which of several matching NICs, counted from 0 in the order of their MAC
                                        addresses.
                                      format: int32
                                      minimum: 0.0
                                      type: integer
                                    minSpeedGbps:
                                      description: Its least speed, in gigabits per second.
                                      format: int32
                                      minimum: 1.0
                                      type: integer
                                    model:
                                      description: >-
                                        Text that its model must contain, in any case. Inspection gives the vendor's
                                        and the product's id, such as `0x8086 0x1572`.
                                      type: string
                                    pxe:
                                      description: Whether the host boots from it over the network.
                                      type: boolean
                                    switchName:
                                      description: The system name that the switch at the other end announces over LLDP.
                                      type: string
                                    switchPort:
                                      description: The port id that the switch announces.
                                      type: string
                                  type: object
                                string:
                                  description: The address itself.
                                  type: string
                              type: object
                            mtu:
                              default: 1500
                              description: The largest packet, in bytes.
                              format: int32
                              maximum: 9000.0
                              minimum: 1280.0
                              type: integer
                            name:
                              description: The name that the interface gets on the host.
                              maxLength: 15
                              pattern: ^[a-zA-Z][a-zA-Z0-9._-]*$
                              type: string
                            type:
                              description: The sort of NIC; `phy` for a physical one.
                              enum:
                              - bridge
                              - dvs
                              - hw_veb
                              - hyperv
                              - ovs
                              - tap
                              - vhostuser
                              - vif
                              - phy
                              type: string
                          required:
                          - id
                          - type
                          - macAddress
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - id
                        x-kubernetes-list-type: map
                      vlans:
                        description: VLANs on other links.
                        items:
                          description: A VLAN.
                          properties:
                            id:
                              description: What other links and networks call this link.
                              minLength: 1
                              type: string
                            macAddress:
                              description: The VLAN interface's MAC address.
                              properties:
                                fromAnnotation:
                                  description: An annotation that holds the address.
                                  properties:
                                    annotation:
                                      description: The annotation's key.
                                      minLength: 1
                                      type: string
                                    object:
                                      description: The object that has the annotation.
                                      enum:
                                      - machine
                                      - metal3machine
                                      - baremetalhost
                                      type: string
                                  required:
                                  - object
                                  - annotation
                                  type: object
                                fromHostInterface:
                                  description: The name of one of the host's NICs, as inspection found it.
                                  type: string
                                fromNIC:
                                  description: One of the host's NICs, by what inspection found out about it.
                                  properties:
                                    index:
                                      description: >-
                                        Which of several matching NICs, counted from 0 in the order of their MAC
                                        addresses.
                                      format: int32
                                      minimum: 0.0
                                      type: integer
                                    minSpeedGbps:
                                      description: Its least speed, in gigabits per second.
                                      format: int32
                                      minimum: 1.0
                                      type: integer
                                    model:
                                      description: >-
                                        Text that its model must contain, in any case. Inspection gives the vendor's
                                        and the product's id, such as `0x8086 0x1572`.
                                      type: string
                                    pxe:
                                      description: Whether the host boots from it over the network.
                                      type: boolean
                                    switchName:
                                      description: The system name that the switch at the other end announces over LLDP.
                                      type: string
                                    switchPort:
                                      description: The port id that the switch announces.
                                      type: string
                                  type: object
                                string:
                                  description: The address itself.
                                  type: string
                              type: object
                            mtu:
                              default: 1500
                              description: The largest packet, in bytes.
                              format: int32
                              maximum: 9000.0
                              minimum: 1280.0
                              type: integer
                            name:
                              description: The name to ask for on the host.
                              maxLength: 15
                              pattern: ^[a-zA-Z][a-zA-Z0-9._-]*$
                              type: string
                            vlanID:
                              description: The VLAN tag.
                              format: int32
                              maximum: 4096.0
                              minimum: 0.0
                              type: integer
                            vlanLink:
                              description: The id of the parent link.
                              minLength: 1
                              type: string
                          required:
                          - id
                          - macAddress
                          - vlanID
                          - vlanLink
                          type: object
                        type: array
                    type: object
                  networks:
                    description: The addresses and routes on those interfaces.
                    properties:
                      ipv4:
                        description: Networks with an IPv4 address from a pool.
                        items:
                          description: "A network with an address from a pool: that of `fromPoolAnnotation`, else `fromPoolRef`, else `ipAddressFromIPPool`."
                          properties:
                            fromPoolAnnotation:
                              description: An annotation that holds the name of an IPPool.
                              properties:
                                annotation:
                                  description: The annotation's key.
                                  minLength: 1
                                  type: string
                                object:
                                  description: The object that has the annotation.
                                  enum:
                                  - machine
                                  - metal3machine
                                  - baremetalhost
                                  type: string
                                slot:
                                  description: >-
                                    Names a further address in the pool. References with the same slot share an
                                    address.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - object
                              - annotation
                              type: object
                            fromPoolRef:
                              description: A pool of any IPAM provider.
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
                                  description: The pool's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                slot:
                                  description: >-
                                    Names a further address in the pool. References with the same slot share an
                                    address.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            id:
                              description: The network's name.
                              minLength: 1
                              type: string
                            ipAddressFromIPPool:
                              description: The name of an IPPool.
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              minLength: 1
                              type: string
                            routes:
                              description: The routes. No default route is implied.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            minLength: 1
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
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
                                            description: The pool's name.
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv4
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv4
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 32.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv4
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: set
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - id
                        x-kubernetes-list-type: map
                      ipv4DHCP:
                        description: Networks that use DHCP.
                        items:
                          description: A network that gets its address when the host boots.
                          properties:
                            id:
                              description: The network's name.
                              minLength: 1
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              minLength: 1
                              type: string
                            routes:
                              description: Routes to add.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            minLength: 1
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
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
                                            description: The pool's name.
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv4
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv4
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 32.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv4
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: set
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - id
                        x-kubernetes-list-type: map
                      ipv6:
                        description: Networks with an IPv6 address from a pool.
                        items:
                          description: "A network with an address from a pool: that of `fromPoolAnnotation`, else `fromPoolRef`, else `ipAddressFromIPPool`."
                          properties:
                            fromPoolAnnotation:
                              description: An annotation that holds the name of an IPPool.
                              properties:
                                annotation:
                                  description: The annotation's key.
                                  minLength: 1
                                  type: string
                                object:
                                  description: The object that has the annotation.
                                  enum:
                                  - machine
                                  - metal3machine
                                  - baremetalhost
                                  type: string
                                slot:
                                  description: >-
                                    Names a further address in the pool. References with the same slot share an
                                    address.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - object
                              - annotation
                              type: object
                            fromPoolRef:
                              description: A pool of any IPAM provider.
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
                                  description: The pool's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                slot:
                                  description: >-
                                    Names a further address in the pool. References with the same slot share an
                                    address.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            id:
                              description: The network's name.
                              minLength: 1
                              type: string
                            ipAddressFromIPPool:
                              description: The name of an IPPool.
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              minLength: 1
                              type: string
                            routes:
                              description: The routes. No default route is implied.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            minLength: 1
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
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
                                            description: The pool's name.
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv6
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv6
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 128.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv6
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: set
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - id
                        x-kubernetes-list-type: map
                      ipv6DHCP:
                        description: Networks that use DHCPv6.
                        items:
                          description: A network that gets its address when the host boots.
                          properties:
                            id:
                              description: The network's name.
                              minLength: 1
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              minLength: 1
                              type: string
                            routes:
                              description: Routes to add.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            minLength: 1
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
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
                                            description: The pool's name.
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv6
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv6
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 128.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv6
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: set
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - id
                        x-kubernetes-list-type: map
                      ipv6SLAAC:
                        description: Networks that use IPv6 stateless autoconfiguration.
                        items:
                          description: A network that gets its address when the host boots.
                          properties:
                            id:
                              description: The network's name.
                              minLength: 1
                              type: string
                            link:
                              description: The id of the link that gets the address.
                              minLength: 1
                              type: string
                            routes:
                              description: Routes to add.
                              items:
                                description: A route.
                                properties:
                                  gateway:
                                    description: The next hop.
                                    properties:
                                      fromIPPool:
                                        description: The name of an IPPool whose gateway is taken.
                                        type: string
                                      fromPoolAnnotation:
                                        description: An annotation that names an IPPool whose gateway is taken.
                                        properties:
                                          annotation:
                                            description: The annotation's key.
                                            minLength: 1
                                            type: string
                                          object:
                                            description: The object that has the annotation.
                                            enum:
                                            - machine
                                            - metal3machine
                                            - baremetalhost
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - object
                                        - annotation
                                        type: object
                                      fromPoolRef:
                                        description: A pool of any IPAM provider whose gateway is taken.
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
                                            description: The pool's name.
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            type: string
                                          slot:
                                            description: >-
                                              Names a further address in the pool. References with the same slot share an
                                              address.
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      string:
                                        description: The address itself.
                                        format: ipv6
                                        pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                        type: string
                                    type: object
                                  network:
                                    description: The destination's network address.
                                    format: ipv6
                                    pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                    type: string
                                  prefix:
                                    description: The destination's prefix length. Unset means 0, a default route.
                                    format: int32
                                    maximum: 128.0
                                    minimum: 0.0
                                    type: integer
                                  services:
                                    description: Services that are reached over this route.
                                    properties:
                                      dns:
                                        description: The addresses of DNS servers.
                                        items:
                                          format: ipv6
                                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: set
                                      dnsFromIPPool:
                                        description: The name of an IPPool whose DNS servers are added after those.
                                        type: string
                                    type: object
                                required:
                                - network
                                - gateway
                                type: object
                              type: array
                          required:
                          - id
                          - link
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - id
                        x-kubernetes-list-type: map
                    type: object
                  services:
                    description: Services for the whole host.
                    properties:
                      dns:
                        description: The addresses of DNS servers.
                        items:
                          anyOf:
                          - format: ipv4
                          - format: ipv6
                          pattern: ^([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})$
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      dnsFromIPPool:
                        description: The name of an IPPool whose DNS servers are added after those.
                        type: string
                    type: object
                type: object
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
              indexes:
                description: >-
                  The indexes in use, lowest first. A view of the Metal3Data objects; it may be
                  cut short.
                items:
                  description: An index and its holder.
                  properties:
                    index:
                      description: The index.
                      format: int32
                      minimum: 0.0
                      type: integer
                    name:
                      description: The Metal3DataClaim that holds the index.
                      type: string
                  required:
                  - name
                  - index
                  type: object
                type: array
              lastUpdated:
                description: When the indexes last changed.
                format: date-time
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

# Generated from crates/api by: FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-metal3
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: metal3machines.infrastructure.cluster.x-k8s.io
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
    kind: Metal3Machine
    listKind: Metal3MachineList
    plural: metal3machines
    shortNames:
    - m3m
    - m3machine
    - m3machines
    - metal3m
    - metal3machine
    singular: metal3machine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .metadata.annotations.metal3\.io/BareMetalHost
      name: Host
      type: string
    - jsonPath: .status.ready
      name: Provisioned
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.providerID
      name: ProviderID
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.addresses[0].address
      name: Address
      priority: 1
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: "The bare-metal side of a Machine: it claims one BareMetalHost and has it provisioned."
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
              automatedCleaningMode:
                description: >-
                  Whether the host's disks are cleaned around provisioning. Unset keeps the
                  host's mode.
                enum:
                - metadata
                - disabled
                - ""
                type: string
              customDeploy:
                description: A deploy step of the host's ramdisk to run in place of writing an image.
                properties:
                  method:
                    description: The step's name.
                    type: string
                required:
                - method
                type: object
              dataTemplate:
                description: >-
                  The Metal3DataTemplate that the host's metaData and networkData are rendered
                  from.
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
              failureDomain:
                description: The failure domain to look for a host in first. Copied from the Machine.
                type: string
              hostSelector:
                description: Limits the hosts that the machine may claim. Unset means any.
                properties:
                  hardware:
                    description: Tests on the host's hardware.
                    properties:
                      architecture:
                        description: >-
                          The CPU architecture, such as `x86_64` or `aarch64`. `amd64` and `arm64` mean
                          the same.
                        type: string
                      cpuFlags:
                        description: CPU flags that the host must all have, such as `avx512f`.
                        items:
                          type: string
                        type: array
                      disks:
                        description: Disks that the host must have. No disk counts for two entries.
                        items:
                          description: A number of like disks.
                          properties:
                            count:
                              description: The least number of such disks. Unset means 1.
                              format: int32
                              type: integer
                            minSize:
                              description: The least size of each, as a quantity such as `900G`.
                              type: string
                            type:
                              description: The type of each. An NVMe disk is not of the type `SSD`.
                              enum:
                              - HDD
                              - SSD
                              - NVME
                              type: string
                          type: object
                        maxItems: 8
                        type: array
                      minCPUs:
                        description: The least number of logical CPUs.
                        format: int32
                        type: integer
                      minMemory:
                        description: The least memory, as a quantity such as `128Gi`.
                        type: string
                      nics:
                        description: NICs that the host must have. No NIC counts for two entries.
                        items:
                          description: A number of like NICs.
                          properties:
                            count:
                              description: The least number of such NICs. Unset means 1.
                              format: int32
                              type: integer
                            minSpeedGbps:
                              description: The least speed of each, in gigabits per second.
                              format: int32
                              type: integer
                            switchName:
                              description: The system name that the switch at the other end announces over LLDP.
                              type: string
                          type: object
                        maxItems: 8
                        type: array
                      vendor:
                        description: Text that the name of the system's manufacturer must contain, in any case.
                        type: string
                    type: object
                  inNamespace:
                    description: >-
                      The namespace whose hosts to choose from. Unset means the machine's own.
                      Another one must share its hosts, by a HostDeployPolicy. It cannot change once the
                      machine has a host.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  matchExpressions:
                    description: Further tests on the host's labels.
                    items:
                      description: A test on one label.
                      properties:
                        key:
                          description: The label's key.
                          type: string
                        operator:
                          description: >-
                            One of `=`, `==`, `!=`, `in`, `notin`, `exists`, `!`, `gt` and `lt`, in any
                            case.
                          type: string
                        values:
                          description: "The operands: none for `exists` and `!`, one or more for `in` and `notin`, else one."
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      - values
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that the host must have, with these values.
                    type: object
                  names:
                    description: The names of the hosts that will do. Unset means any.
                    items:
                      type: string
                    type: array
                type: object
              image:
                description: The image to write to the host.
                properties:
                  checksum:
                    description: The image's checksum, or a URL that serves it. Not for OCI images and live ISOs.
                    type: string
                  checksumType:
                    description: The checksum's algorithm.
                    enum:
                    - md5
                    - sha256
                    - sha512
                    - ""
                    type: string
                  format:
                    description: The image's format. A `live-iso` is booted and not written to disk.
                    enum:
                    - raw
                    - qcow2
                    - vdi
                    - vmdk
                    - live-iso
                    - ""
                    type: string
                  url:
                    description: "Where the image is fetched from: an HTTP, file or `oci://` URL."
                    type: string
                type: object
              keepDisks:
                description: "`WithinGroup` keeps the host, uncleaned, for the next machine of the same control plane or MachineDeployment. It is cleaned before any other machine runs on it."
                enum:
                - WithinGroup
                type: string
              metaData:
                description: A Secret with metaData, used in place of the rendered one.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              networkData:
                description: A Secret with networkData, used in place of the rendered one.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              placement:
                description: Where the machine goes, among the hosts that it may claim.
                properties:
                  spread:
                    description: >-
                      Spreads the machines of one control plane or MachineDeployment over a host
                      label.
                    properties:
                      hostLabel:
                        description: The key of the host label whose values to spread over, such as the rack's.
                        type: string
                      policy:
                        description: >-
                          With no host free there, `Required` waits and `Preferred` takes the next best.
                          Unset means `Preferred`.
                        enum:
                        - Preferred
                        - Required
                        type: string
                    required:
                    - hostLabel
                    type: object
                  strictFailureDomain:
                    description: >-
                      Waits for a host in the machine's failure domain, and never takes one outside
                      it.
                    type: boolean
                type: object
              providerID:
                description: Ties the machine to its Node. Ferrule sets it once the host is provisioned.
                type: string
              provisioningAttempts:
                description: >-
                  How often provisioning may fail on a host before the machine takes another.
                  Unset means 3. With 0, the machine keeps its host.
                format: int32
                type: integer
              raid:
                description: The RAID volumes to build, unless the host has a `raid` of its own.
                properties:
                  hardwareRAIDVolumes:
                    description: Volumes of the RAID controller. An empty list removes those that it has.
                    items:
                      description: A volume of a RAID controller.
                      properties:
                        controller:
                          description: The name of the controller.
                          type: string
                        level:
                          description: The RAID level.
                          enum:
                          - "0"
                          - "1"
                          - "2"
                          - "5"
                          - "6"
                          - 1+0
                          - 5+0
                          - 6+0
                          type: string
                        name:
                          description: The volume's name.
                          type: string
                        numberOfPhysicalDisks:
                          description: How many disks to use. Unset means the fewest that the level needs.
                          format: int32
                          type: integer
                        physicalDisks:
                          description: The disks to use, as that controller names them.
                          items:
                            type: string
                          type: array
                        rotational:
                          description: Whether to use only disks that spin, or only those that do not.
                          type: boolean
                        sizeGibibytes:
                          description: Its size, in GiB. Unset means all the room there is.
                          format: int32
                          type: integer
                      required:
                      - level
                      type: object
                    type: array
                  softwareRAIDVolumes:
                    description: >-
                      Linux software RAID volumes, in place of the controller's. The first must have
                      level `1`.
                    items:
                      description: A software RAID volume.
                      properties:
                        level:
                          description: The RAID level.
                          enum:
                          - "0"
                          - "1"
                          - 1+0
                          type: string
                        physicalDisks:
                          description: "The disks to use: two or more. Unset means all."
                          items:
                            description: Describes a disk. It must meet every hint.
                            properties:
                              deviceName:
                                description: Its name, such as `/dev/sda`, or a link to it under `/dev/disk/by-path/`.
                                type: string
                              hctl:
                                description: Its SCSI address, such as `0:0:0:0`.
                                type: string
                              minSizeGigabytes:
                                description: Its least size, in gigabytes.
                                format: int32
                                type: integer
                              model:
                                description: Text that its model must contain.
                                type: string
                              rotational:
                                description: Whether it spins.
                                type: boolean
                              serialNumber:
                                description: Its serial number.
                                type: string
                              vendor:
                                description: Text that its vendor's name must contain.
                                type: string
                              wwn:
                                description: Its World Wide Name.
                                type: string
                              wwnVendorExtension:
                                description: The vendor's extension of its World Wide Name.
                                type: string
                              wwnWithExtension:
                                description: Its World Wide Name, followed by the vendor's extension.
                                type: string
                            type: object
                          type: array
                        rootVolume:
                          description: Whether the image goes to this volume.
                          type: boolean
                        sizeGibibytes:
                          description: Its size, in GiB. Unset means all the room there is.
                          format: int32
                          type: integer
                      required:
                      - level
                      type: object
                    maxItems: 2
                    type: array
                type: object
              rootDeviceHints:
                description: The disk to write the image to, unless the host has hints of its own.
                properties:
                  deviceName:
                    description: Its name, such as `/dev/sda`, or a link to it under `/dev/disk/by-path/`.
                    type: string
                  hctl:
                    description: Its SCSI address, such as `0:0:0:0`.
                    type: string
                  minSizeGigabytes:
                    description: Its least size, in gigabytes.
                    format: int32
                    type: integer
                  model:
                    description: Text that its model must contain.
                    type: string
                  rotational:
                    description: Whether it spins.
                    type: boolean
                  serialNumber:
                    description: Its serial number.
                    type: string
                  vendor:
                    description: Text that its vendor's name must contain.
                    type: string
                  wwn:
                    description: Its World Wide Name.
                    type: string
                  wwnVendorExtension:
                    description: The vendor's extension of its World Wide Name.
                    type: string
                  wwnWithExtension:
                    description: Its World Wide Name, followed by the vendor's extension.
                    type: string
                type: object
              userData:
                description: A Secret with user data. The Machine's bootstrap data takes precedence.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            type: object
          status:
            description: The observed state.
            properties:
              addresses:
                description: The machine's addresses and host names.
                items:
                  description: An address or name that a machine is reached by.
                  properties:
                    address:
                      description: The address or name.
                      maxLength: 256
                      minLength: 1
                      type: string
                    type:
                      description: What sort of address it is.
                      enum:
                      - Hostname
                      - ExternalIP
                      - InternalIP
                      - ExternalDNS
                      - InternalDNS
                      type: string
                  required:
                  - type
                  - address
                  type: object
                type: array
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
              failureDomain:
                description: The failure domain of the host that the machine got.
                type: string
              failureMessage:
                description: The cause of a failure, for people.
                type: string
              failureReason:
                description: The cause of a failure, as one word.
                type: string
              lastUpdated:
                description: When the addresses last changed.
                format: date-time
                type: string
              metaData:
                description: The Secret that the host gets as metaData.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              networkData:
                description: The Secret that the host gets as networkData.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              phase:
                description: Never written.
                type: string
              ready:
                description: True once the machine is provisioned.
                type: boolean
              renderedData:
                description: The Metal3Data that was rendered for the machine.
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
              userData:
                description: The Secret that the host gets as user data.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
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
    - jsonPath: .metadata.annotations.metal3\.io/BareMetalHost
      name: Host
      type: string
    - jsonPath: .status.initialization.provisioned
      name: Provisioned
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.providerID
      name: ProviderID
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.addresses[0].address
      name: Address
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: "The bare-metal side of a Machine: it claims one BareMetalHost and has it provisioned."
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
              automatedCleaningMode:
                description: >-
                  Whether the host's disks are cleaned around provisioning. Unset keeps the
                  host's mode.
                enum:
                - metadata
                - disabled
                type: string
              customDeploy:
                description: A deploy step of the host's ramdisk to run in place of writing an image.
                properties:
                  method:
                    description: The step's name.
                    minLength: 1
                    type: string
                required:
                - method
                type: object
              dataTemplate:
                description: >-
                  The Metal3DataTemplate that the host's metaData and networkData are rendered
                  from.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              failureDomain:
                description: The failure domain to look for a host in first. Copied from the Machine.
                maxLength: 256
                type: string
              hostSelector:
                description: Limits the hosts that the machine may claim. Unset means any.
                properties:
                  hardware:
                    description: Tests on the host's hardware.
                    properties:
                      architecture:
                        description: >-
                          The CPU architecture, such as `x86_64` or `aarch64`. `amd64` and `arm64` mean
                          the same.
                        type: string
                      cpuFlags:
                        description: CPU flags that the host must all have, such as `avx512f`.
                        items:
                          type: string
                        type: array
                      disks:
                        description: Disks that the host must have. No disk counts for two entries.
                        items:
                          description: A number of like disks.
                          properties:
                            count:
                              description: The least number of such disks. Unset means 1.
                              format: int32
                              minimum: 1.0
                              type: integer
                            minSize:
                              description: The least size of each, as a quantity such as `900G`.
                              type: string
                            type:
                              description: The type of each. An NVMe disk is not of the type `SSD`.
                              enum:
                              - HDD
                              - SSD
                              - NVME
                              type: string
                          type: object
                        maxItems: 8
                        type: array
                      minCPUs:
                        description: The least number of logical CPUs.
                        format: int32
                        minimum: 1.0
                        type: integer
                      minMemory:
                        description: The least memory, as a quantity such as `128Gi`.
                        type: string
                      nics:
                        description: NICs that the host must have. No NIC counts for two entries.
                        items:
                          description: A number of like NICs.
                          properties:
                            count:
                              description: The least number of such NICs. Unset means 1.
                              format: int32
                              minimum: 1.0
                              type: integer
                            minSpeedGbps:
                              description: The least speed of each, in gigabits per second.
                              format: int32
                              minimum: 1.0
                              type: integer
                            switchName:
                              description: The system name that the switch at the other end announces over LLDP.
                              type: string
                          type: object
                        maxItems: 8
                        type: array
                      vendor:
                        description: Text that the name of the system's manufacturer must contain, in any case.
                        type: string
                    type: object
                  inNamespace:
                    description: >-
                      The namespace whose hosts to choose from. Unset means the machine's own.
                      Another one must share its hosts, by a HostDeployPolicy. It cannot change once the
                      machine has a host.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  matchExpressions:
                    description: Further tests on the host's labels.
                    items:
                      description: A test on one label.
                      properties:
                        key:
                          description: The label's key.
                          minLength: 1
                          type: string
                        operator:
                          description: >-
                            One of `=`, `==`, `!=`, `in`, `notin`, `exists`, `!`, `gt` and `lt`, in any
                            case.
                          type: string
                        values:
                          description: "The operands: none for `exists` and `!`, one or more for `in` and `notin`, else one."
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      - values
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that the host must have, with these values.
                    type: object
                  names:
                    description: The names of the hosts that will do. Unset means any.
                    items:
                      type: string
                    type: array
                type: object
              image:
                description: The image to write to the host.
                properties:
                  checksum:
                    description: The image's checksum, or a URL that serves it. Not for OCI images and live ISOs.
                    type: string
                  checksumType:
                    description: The checksum's algorithm.
                    enum:
                    - md5
                    - sha256
                    - sha512
                    type: string
                  diskFormat:
                    description: The image's format. A `live-iso` is booted and not written to disk.
                    enum:
                    - raw
                    - qcow2
                    - vdi
                    - vmdk
                    - live-iso
                    type: string
                  url:
                    description: "Where the image is fetched from: an HTTP, file or `oci://` URL."
                    format: uri
                    minLength: 1
                    type: string
                type: object
              keepDisks:
                description: "`WithinGroup` keeps the host, uncleaned, for the next machine of the same control plane or MachineDeployment. It is cleaned before any other machine runs on it."
                enum:
                - WithinGroup
                type: string
              metaData:
                description: A Secret with metaData, used in place of the rendered one.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              networkData:
                description: A Secret with networkData, used in place of the rendered one.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              placement:
                description: Where the machine goes, among the hosts that it may claim.
                properties:
                  spread:
                    description: >-
                      Spreads the machines of one control plane or MachineDeployment over a host
                      label.
                    properties:
                      hostLabel:
                        description: The key of the host label whose values to spread over, such as the rack's.
                        minLength: 1
                        type: string
                      policy:
                        description: >-
                          With no host free there, `Required` waits and `Preferred` takes the next best.
                          Unset means `Preferred`.
                        enum:
                        - Preferred
                        - Required
                        type: string
                    required:
                    - hostLabel
                    type: object
                  strictFailureDomain:
                    description: >-
                      Waits for a host in the machine's failure domain, and never takes one outside
                      it.
                    type: boolean
                type: object
              providerID:
                description: Ties the machine to its Node. Ferrule sets it once the host is provisioned.
                maxLength: 512
                type: string
              provisioningAttempts:
                description: >-
                  How often provisioning may fail on a host before the machine takes another.
                  Unset means 3. With 0, the machine keeps its host.
                format: int32
                minimum: 0.0
                type: integer
              raid:
                description: The RAID volumes to build, unless the host has a `raid` of its own.
                properties:
                  hardwareRAIDVolumes:
                    description: Volumes of the RAID controller. An empty list removes those that it has.
                    items:
                      description: A volume of a RAID controller.
                      properties:
                        controller:
                          description: The name of the controller.
                          type: string
                        level:
                          description: The RAID level.
                          enum:
                          - "0"
                          - "1"
                          - "2"
                          - "5"
                          - "6"
                          - 1+0
                          - 5+0
                          - 6+0
                          type: string
                        name:
                          description: The volume's name.
                          maxLength: 64
                          type: string
                        numberOfPhysicalDisks:
                          description: How many disks to use. Unset means the fewest that the level needs.
                          format: int32
                          minimum: 1.0
                          type: integer
                        physicalDisks:
                          description: The disks to use, as that controller names them.
                          items:
                            type: string
                          type: array
                        rotational:
                          description: Whether to use only disks that spin, or only those that do not.
                          type: boolean
                        sizeGibibytes:
                          description: Its size, in GiB. Unset means all the room there is.
                          format: int32
                          minimum: 0.0
                          type: integer
                      required:
                      - level
                      type: object
                    type: array
                  softwareRAIDVolumes:
                    description: >-
                      Linux software RAID volumes, in place of the controller's. The first must have
                      level `1`.
                    items:
                      description: A software RAID volume.
                      properties:
                        level:
                          description: The RAID level.
                          enum:
                          - "0"
                          - "1"
                          - 1+0
                          type: string
                        physicalDisks:
                          description: "The disks to use: two or more. Unset means all."
                          items:
                            description: Describes a disk. It must meet every hint.
                            properties:
                              deviceName:
                                description: Its name, such as `/dev/sda`, or a link to it under `/dev/disk/by-path/`.
                                type: string
                              hctl:
                                description: Its SCSI address, such as `0:0:0:0`.
                                type: string
                              minSizeGigabytes:
                                description: Its least size, in gigabytes.
                                format: int32
                                minimum: 0.0
                                type: integer
                              model:
                                description: Text that its model must contain.
                                type: string
                              rotational:
                                description: Whether it spins.
                                type: boolean
                              serialNumber:
                                description: Its serial number.
                                type: string
                              vendor:
                                description: Text that its vendor's name must contain.
                                type: string
                              wwn:
                                description: Its World Wide Name.
                                type: string
                              wwnVendorExtension:
                                description: The vendor's extension of its World Wide Name.
                                type: string
                              wwnWithExtension:
                                description: Its World Wide Name, followed by the vendor's extension.
                                type: string
                            type: object
                          type: array
                        rootVolume:
                          description: Whether the image goes to this volume.
                          type: boolean
                        sizeGibibytes:
                          description: Its size, in GiB. Unset means all the room there is.
                          format: int32
                          minimum: 0.0
                          type: integer
                      required:
                      - level
                      type: object
                    maxItems: 2
                    type: array
                type: object
              rootDeviceHints:
                description: The disk to write the image to, unless the host has hints of its own.
                properties:
                  deviceName:
                    description: Its name, such as `/dev/sda`, or a link to it under `/dev/disk/by-path/`.
                    type: string
                  hctl:
                    description: Its SCSI address, such as `0:0:0:0`.
                    type: string
                  minSizeGigabytes:
                    description: Its least size, in gigabytes.
                    format: int32
                    minimum: 0.0
                    type: integer
                  model:
                    description: Text that its model must contain.
                    type: string
                  rotational:
                    description: Whether it spins.
                    type: boolean
                  serialNumber:
                    description: Its serial number.
                    type: string
                  vendor:
                    description: Text that its vendor's name must contain.
                    type: string
                  wwn:
                    description: Its World Wide Name.
                    type: string
                  wwnVendorExtension:
                    description: The vendor's extension of its World Wide Name.
                    type: string
                  wwnWithExtension:
                    description: Its World Wide Name, followed by the vendor's extension.
                    type: string
                type: object
              userData:
                description: A Secret with user data. The Machine's bootstrap data takes precedence.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            type: object
          status:
            description: The observed state.
            properties:
              addresses:
                description: The machine's addresses and host names.
                items:
                  description: An address or name that a machine is reached by.
                  properties:
                    address:
                      description: The address or name.
                      maxLength: 256
                      minLength: 1
                      type: string
                    type:
                      description: What sort of address it is.
                      enum:
                      - Hostname
                      - ExternalIP
                      - InternalIP
                      - ExternalDNS
                      - InternalDNS
                      type: string
                  required:
                  - type
                  - address
                  type: object
                maxItems: 32
                type: array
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
              failureDomain:
                description: The failure domain of the host that the machine got.
                type: string
              initialization:
                description: What Cluster API waits for before it counts the machine as provisioned.
                properties:
                  provisioned:
                    description: True once the infrastructure is ready for use. It never turns false again.
                    type: boolean
                type: object
              lastUpdated:
                description: When the addresses last changed.
                format: date-time
                type: string
              metaData:
                description: The Secret that the host gets as metaData.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              networkData:
                description: The Secret that the host gets as networkData.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              renderedData:
                description: The Metal3Data that was rendered for the machine.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              userData:
                description: The Secret that the host gets as user data.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

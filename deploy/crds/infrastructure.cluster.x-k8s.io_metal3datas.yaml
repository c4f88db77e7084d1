# Generated from crates/api by: FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check: ""
  labels:
    cluster.x-k8s.io/provider: infrastructure-metal3
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: metal3datas.infrastructure.cluster.x-k8s.io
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
    kind: Metal3Data
    listKind: Metal3DataList
    plural: metal3datas
    shortNames:
    - m3d
    - m3data
    - m3datas
    - metal3d
    - metal3data
    singular: metal3data
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.claim.name
      name: Claim
      type: string
    - jsonPath: .spec.index
      name: Index
      type: string
    - jsonPath: .status.ready
      name: Ready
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
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          One machine's instance of a Metal3DataTemplate. It owns the IP claims and the
          Secrets.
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
              claim:
                description: The Metal3DataClaim that this instance answers.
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
              index:
                description: The instance's number, unique within the template. Unset means 0.
                format: int32
                type: integer
              metaData:
                description: The Secret that holds the rendered metaData.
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
                description: The Secret that holds the rendered networkData.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              template:
                description: The Metal3DataTemplate that is rendered.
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
              errorMessage:
                description: Why rendering fails.
                type: string
              ready:
                description: True once the Secrets exist.
                type: boolean
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.claim.name
      name: Claim
      type: string
    - jsonPath: .spec.index
      name: Index
      type: string
    - jsonPath: .status.ready
      name: Ready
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
        description: >-
          One machine's instance of a Metal3DataTemplate. It owns the IP claims and the
          Secrets.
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
              claim:
                description: The Metal3DataClaim that this instance answers.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              index:
                description: The instance's number, unique within the template. Unset means 0.
                format: int32
                minimum: 0.0
                type: integer
              metaData:
                description: The Secret that holds the rendered metaData.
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
                description: The Secret that holds the rendered networkData.
                properties:
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace. If set, it must be the referrer's own.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              template:
                description: The Metal3DataTemplate that is rendered.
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
                description: Why rendering fails.
                type: string
              ready:
                description: True once the Secrets exist.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

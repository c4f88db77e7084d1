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
  name: metal3remediationtemplates.infrastructure.cluster.x-k8s.io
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
    kind: Metal3RemediationTemplate
    listKind: Metal3RemediationTemplateList
    plural: metal3remediationtemplates
    shortNames:
    - m3rt
    - m3remediationtemplate
    - m3remediationtemplates
    - metal3rt
    - metal3remediationtemplate
    singular: metal3remediationtemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.strategy.type
      name: Strategy
      type: string
    - jsonPath: .spec.template.spec.strategy.retryLimit
      name: Retry limit
      type: string
    - jsonPath: .spec.template.spec.strategy.timeout
      name: Timeout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A pattern for the Metal3Remediations that a MachineHealthCheck creates.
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
                description: What each Metal3Remediation starts from.
                properties:
                  spec:
                    description: The Metal3Remediation's spec.
                    properties:
                      strategy:
                        description: How to remediate. Unset means that nothing is done.
                        properties:
                          retryLimit:
                            description: How many power cycles may follow the first.
                            format: int32
                            type: integer
                          timeout:
                            description: How long each attempt may take to make the machine healthy, such as `10m`.
                            type: string
                          type:
                            description: The method. Only `Reboot` has an effect.
                            type: string
                        type: object
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: The observed state.
            properties:
              status:
                description: Never written.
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
                  lastRemediated:
                    description: When the current attempt began.
                    format: date-time
                    type: string
                  phase:
                    description: "`Running`, `Waiting`, `Deleting machine` or `Failed`."
                    type: string
                  retryCount:
                    description: How many power cycles have followed the first.
                    format: int32
                    type: integer
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.strategy.type
      name: Strategy
      type: string
    - jsonPath: .spec.template.spec.strategy.retryLimit
      name: Retry limit
      type: string
    - jsonPath: .spec.template.spec.strategy.timeoutSeconds
      name: Timeout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A pattern for the Metal3Remediations that a MachineHealthCheck creates.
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
                description: What each Metal3Remediation starts from.
                properties:
                  spec:
                    description: The Metal3Remediation's spec.
                    properties:
                      strategy:
                        description: How to remediate. Unset means that nothing is done.
                        properties:
                          retryLimit:
                            default: 1
                            description: How many power cycles may follow the first.
                            format: int32
                            minimum: 1.0
                            type: integer
                          timeoutSeconds:
                            default: 600
                            description: How long each attempt may take to make the machine healthy.
                            format: int32
                            minimum: 100.0
                            type: integer
                          type:
                            description: The method.
                            enum:
                            - Reboot
                            type: string
                        type: object
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: The observed state.
            properties:
              status:
                description: Never written.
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
                  lastRemediated:
                    description: When the current attempt began.
                    format: date-time
                    type: string
                  phase:
                    description: How far the remediation has come.
                    enum:
                    - Running
                    - Waiting
                    - Deleting machine
                    - Failed
                    type: string
                  retryCount:
                    description: How many power cycles have followed the first.
                    format: int32
                    minimum: 0.0
                    type: integer
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

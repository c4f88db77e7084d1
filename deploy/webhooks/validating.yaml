# Generated from crates/admission by: FERRULE_WRITE_WEBHOOKS=1 cargo test -p ferrule-admission --test manifests
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-metal3
  name: ferrule-validating
webhooks:
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3cluster
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3cluster.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3clusters
  sideEffects: None
  timeoutSeconds: 30
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3clustertemplate
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3clustertemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3clustertemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3machine
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3machine.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3machines
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3machinetemplate
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3machinetemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3machinetemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3datatemplate
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3datatemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3datatemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3dataclaim
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3dataclaim.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3dataclaims
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3data
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3data.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3datas
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3remediation
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3remediation.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3remediations
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3remediationtemplate
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.metal3remediationtemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - metal3remediationtemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-ipam-metal3-io-v1alpha1-ippool
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.ippool.ipam.metal3.io
  rules:
  - apiGroups:
    - ipam.metal3.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - ippools
  sideEffects: None
  timeoutSeconds: 30
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-ipam-metal3-io-v1alpha1-ipclaim
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      oldObject == null || object.?spec != oldObject.?spec ||
      object.metadata.?annotations[?'ipAddress'] != oldObject.metadata.?annotations[?'ipAddress']
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.ipclaim.ipam.metal3.io
  rules:
  - apiGroups:
    - ipam.metal3.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - ipclaims
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-ipam-metal3-io-v1alpha1-ipaddress
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: new-or-changed
  matchPolicy: Equivalent
  name: validation.ipaddress.ipam.metal3.io
  rules:
  - apiGroups:
    - ipam.metal3.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - ipaddresses
  sideEffects: None
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-deletion
  failurePolicy: Ignore
  matchConditions:
  - expression: "!has(oldObject.metadata.deletionTimestamp)"
    name: not-yet-deleted
  - expression: "!(has(oldObject.metadata.annotations) && 'clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.annotations)"
    name: not-moved
  - expression: oldObject.spec.infrastructureRef.kind == 'Metal3Machine'
    name: on-metal
  matchPolicy: Equivalent
  name: machine.deletion.ferrule.io
  rules:
  - apiGroups:
    - cluster.x-k8s.io
    apiVersions:
    - "*"
    operations:
    - DELETE
    resources:
    - machines
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-deletion
  failurePolicy: Ignore
  matchConditions:
  - expression: "!has(oldObject.metadata.deletionTimestamp)"
    name: not-yet-deleted
  - expression: "!(has(oldObject.metadata.annotations) && 'clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.annotations)"
    name: not-moved
  matchPolicy: Equivalent
  name: namespace.deletion.ferrule.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - "*"
    operations:
    - DELETE
    resources:
    - namespaces
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-deletion
  failurePolicy: Fail
  matchConditions:
  - expression: "!has(oldObject.metadata.deletionTimestamp)"
    name: not-yet-deleted
  - expression: "!(has(oldObject.metadata.annotations) && 'clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.annotations)"
    name: not-moved
  - expression: oldObject.metadata.name == 'baremetalhosts.metal3.io'
    name: of-hosts
  matchPolicy: Equivalent
  name: hosts-crd.deletion.ferrule.io
  rules:
  - apiGroups:
    - apiextensions.k8s.io
    apiVersions:
    - "*"
    operations:
    - DELETE
    resources:
    - customresourcedefinitions
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: ferrule-webhook
      namespace: ferrule-system
      path: /validate-deletion
  failurePolicy: Fail
  matchConditions:
  - expression: "!has(oldObject.metadata.deletionTimestamp)"
    name: not-yet-deleted
  - expression: "!(has(oldObject.metadata.annotations) && 'clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.annotations)"
    name: not-moved
  matchPolicy: Equivalent
  name: own-crd.deletion.ferrule.io
  objectSelector:
    matchExpressions:
    - key: cluster.x-k8s.io/provider
      operator: In
      values:
      - infrastructure-metal3
      - ipam-metal3
    matchLabels:
      app.kubernetes.io/part-of: ferrule
  rules:
  - apiGroups:
    - apiextensions.k8s.io
    apiVersions:
    - "*"
    operations:
    - DELETE
    resources:
    - customresourcedefinitions
  sideEffects: None
  timeoutSeconds: 10

# Generated from crates/admission by: FERRULE_WRITE_WEBHOOKS=1 cargo test -p ferrule-admission --test manifests
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-metal3
  name: ferrule-protected-hosts
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: "!has(oldObject.metadata.deletionTimestamp)"
    name: not-yet-deleted
  - expression: "!(has(oldObject.metadata.annotations) && 'clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.annotations)"
    name: not-moved
  matchConstraints:
    resourceRules:
    - apiGroups:
      - metal3.io
      apiVersions:
      - "*"
      operations:
      - DELETE
      resources:
      - baremetalhosts
  validations:
  - expression: "!(has(oldObject.metadata.annotations) && 'ferrule.io/protected' in oldObject.metadata.annotations)"
    messageExpression: "'host ' + oldObject.metadata.name + ' is protected: deleting it would deprovision it. To go on, first run: kubectl -n ' + request.namespace + ' annotate baremetalhost ' + oldObject.metadata.name + ' ferrule.io/protected-'"
    reason: Forbidden
  - expression: "!(has(oldObject.metadata.annotations) && 'ferrule.io/still-running' in oldObject.metadata.annotations)"
    messageExpression: "'host ' + oldObject.metadata.name + ' may still run its old system, and deleting it would free its addresses. Once the server is off, run: kubectl -n ' + request.namespace + ' annotate baremetalhost ' + oldObject.metadata.name + ' ferrule.io/still-running-'"
    reason: Forbidden

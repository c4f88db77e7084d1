# Every write, with the request's body unless that is secret or bulky. The first matching rule applies.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
- level: None
  users: [system:apiserver]
- level: Metadata
  verbs: [create, update, patch, delete, deletecollection]
  resources:
  - group: ""
    resources: [secrets, serviceaccounts/token]
  - group: authentication.k8s.io
  - group: apiextensions.k8s.io
- level: Request
  verbs: [create, update, patch, delete, deletecollection]

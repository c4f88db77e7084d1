# To read an owner's consent. The base role's rights on Secrets already cover the copies beside a host.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ferrule-shared-hosts
rules:
  - apiGroups: [metal3.io]
    resources: [hostdeploypolicies]
    verbs: [get, list, watch]
  # A policy may test a namespace's labels.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ferrule-shared-hosts
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ferrule-shared-hosts
subjects:
  - kind: ServiceAccount
    name: ferrule-reconciler
    namespace: ferrule-system

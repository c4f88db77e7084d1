apiVersion: v1
kind: ServiceAccount
metadata:
  name: ferrule-hetzner-driver
  namespace: ferrule-system
  labels: {app.kubernetes.io/part-of: ferrule}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ferrule-hetzner-driver
  labels: {app.kubernetes.io/part-of: ferrule}
rules:
  - apiGroups: [metal3.io]
    resources: [baremetalhosts]
    verbs: [get, list, watch, patch]
  - apiGroups: [metal3.io]
    resources: [baremetalhosts/status]
    verbs: [patch]
  # Only those that a host names, in its own namespace.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ferrule-hetzner-driver
  labels: {app.kubernetes.io/part-of: ferrule}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ferrule-hetzner-driver}
subjects:
  - {kind: ServiceAccount, name: ferrule-hetzner-driver, namespace: ferrule-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ferrule-hetzner-driver
  namespace: ferrule-system
  labels: {app.kubernetes.io/part-of: ferrule}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ferrule-leader-election}
subjects:
  - {kind: ServiceAccount, name: ferrule-hetzner-driver, namespace: ferrule-system}

# The reconciler is the only part of Ferrule with Kubernetes credentials.
# It can neither create nor delete a host, a Machine, a Cluster or a pool.
apiVersion: v1
kind: Namespace
metadata:
  name: ferrule-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ferrule-reconciler
  namespace: ferrule-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ferrule-reconciler
rules:
  # Objects that users and Cluster API make.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [metal3clusters, metal3machines, metal3datatemplates, metal3remediations]
    verbs: [get, list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [metal3machinetemplates]
    verbs: [get, list, watch]
  - apiGroups: [ipam.metal3.io]
    resources: [ippools]
    verbs: [get, list, watch, patch]

  # Objects that the reconciler makes.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [metal3dataclaims, metal3datas]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [ipam.metal3.io]
    resources: [ipclaims, ipaddresses]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims, ipaddresses]
    verbs: [get, list, watch, create, patch, delete]
  # Writes rendered data, labels BMC credentials, and reads workload kubeconfigs.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create]

  # Status.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      - metal3clusters/status
      - metal3machines/status
      - metal3machinetemplates/status
      - metal3datatemplates/status
      - metal3dataclaims/status
      - metal3datas/status
      - metal3remediations/status
    verbs: [patch]
  - apiGroups: [ipam.metal3.io]
    resources: [ippools/status, ipclaims/status]
    verbs: [patch]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims/status]
    verbs: [patch]

  # Neighbours.
  - apiGroups: [metal3.io]
    resources: [baremetalhosts]
    verbs: [get, list, watch, patch]
  - apiGroups: [metal3.io]
    resources: [hardwaredata]
    verbs: [get, list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinesets, machinedeployments]
    verbs: [get, list, watch]
  # Label sync and maintenance patch a Machine; remediation and evacuation patch its status.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, list, watch, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines/status]
    verbs: [patch]
  # Node reuse works with any control-plane provider.
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get, list, watch]
  # Tells an uninstall from a real deletion.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]

  # Migrates objects that are stored in an older version.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [metal3clustertemplates, metal3machinetemplates, metal3remediationtemplates]
    verbs: [get, list, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions, customresourcedefinitions/status]
    resourceNames:
      - metal3clusters.infrastructure.cluster.x-k8s.io
      - metal3clustertemplates.infrastructure.cluster.x-k8s.io
      - metal3dataclaims.infrastructure.cluster.x-k8s.io
      - metal3datas.infrastructure.cluster.x-k8s.io
      - metal3datatemplates.infrastructure.cluster.x-k8s.io
      - metal3machines.infrastructure.cluster.x-k8s.io
      - metal3machinetemplates.infrastructure.cluster.x-k8s.io
      - metal3remediations.infrastructure.cluster.x-k8s.io
      - metal3remediationtemplates.infrastructure.cluster.x-k8s.io
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ferrule-reconciler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ferrule-reconciler
subjects:
  - kind: ServiceAccount
    name: ferrule-reconciler
    namespace: ferrule-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ferrule-leader-election
  namespace: ferrule-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ferrule-leader-election
  namespace: ferrule-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ferrule-leader-election
subjects:
  - kind: ServiceAccount
    name: ferrule-reconciler
    namespace: ferrule-system

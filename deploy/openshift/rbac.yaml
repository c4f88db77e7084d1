# Fewer rights than OpenShift's own provider has: none on Secrets or CRDs. The reconciler sets no
# ownerRef, so OpenShift's check of those asks nothing more of it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ferrule-openshift
  namespace: openshift-machine-api
rules:
  # A Machine is deleted only when a remediation gives up on it.
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [machine.openshift.io]
    resources: [machines/status]
    verbs: [patch]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [get, list, watch, patch]
  - apiGroups: [machine.openshift.io]
    resources: [machinehealthchecks]
    verbs: [list, watch]
  - apiGroups: [metal3.io]
    resources: [baremetalhosts]
    verbs: [get, list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [metal3remediations]
    verbs: [get, list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [metal3remediations/status]
    verbs: [patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ferrule-openshift
  namespace: openshift-machine-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ferrule-openshift}
subjects:
  - {kind: ServiceAccount, name: ferrule-reconciler, namespace: ferrule-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ferrule-openshift
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ferrule-openshift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ferrule-openshift}
subjects:
  - {kind: ServiceAccount, name: ferrule-reconciler, namespace: ferrule-system}

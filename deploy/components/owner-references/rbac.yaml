# Under that plugin, changing an ownerRef needs `delete` on the object, and blockOwnerDeletion needs
# `update` on the owner's finalizers. The reconciler makes neither request.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ferrule-owner-references
rules:
  - apiGroups: [ipam.metal3.io]
    resources: [ippools]
    verbs: [delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      - metal3clusters/finalizers
      - metal3machines/finalizers
      - metal3dataclaims/finalizers
      - metal3datas/finalizers
    verbs: [update]
  - apiGroups: [ipam.metal3.io]
    resources: [ippools/finalizers]
    verbs: [update]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims/finalizers]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ferrule-owner-references
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ferrule-owner-references
subjects:
  - kind: ServiceAccount
    name: ferrule-reconciler
    namespace: ferrule-system

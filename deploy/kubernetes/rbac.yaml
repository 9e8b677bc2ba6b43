apiVersion: v1
kind: ServiceAccount
metadata:
  name: onyx
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: onyx
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  - apiGroups: [""]
    resources: [pods/attach, pods/exec]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: onyx
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: onyx}
subjects:
  - {kind: ServiceAccount, name: onyx}

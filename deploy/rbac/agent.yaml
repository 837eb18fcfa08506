# What ballast-agent may do. For another namespace, replace every `default` below.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ballast-agent
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ballast-agent
  namespace: default
rules:
  # Status is part of the main resource, so writing it takes `patch`.
  - apiGroups: [couchbase.com]
    resources: [couchbaseclusters]
    verbs: [get, list, watch, patch]
  # Where OwnerReferencesPermissionEnforcement is on, `blockOwnerDeletion` needs this.
  - apiGroups: [couchbase.com]
    resources: [couchbaseclusters/finalizers]
    verbs: [update]
  - apiGroups: [couchbase.com]
    resources: [couchbasebuckets, couchbaseephemeralbuckets, couchbasememcachedbuckets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  # The readiness gate.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # Admin Secrets are watched by name. Only the logging sidecar's Secret is created.
  - apiGroups: [""]
    resources: [services, secrets]
    verbs: [get, list, watch, create]
  # Ledgers.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ballast-agent
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ballast-agent
subjects:
  - kind: ServiceAccount
    name: ballast-agent
    namespace: default
---
# Optional. Without it the agent cannot tell a lost member from a silent one by its Node, or say why
# nothing satisfies a claim.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ballast-agent
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ballast-agent-default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ballast-agent
subjects:
  - kind: ServiceAccount
    name: ballast-agent
    namespace: default

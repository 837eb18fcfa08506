# Generated. To regenerate: UPDATE_CRDS=1 cargo test -p ballast-manifest crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbaseephemeralbuckets.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseEphemeralBucket
    listKind: CouchbaseEphemeralBucketList
    plural: couchbaseephemeralbuckets
    singular: couchbaseephemeralbucket
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasememcachedbuckets.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseMemcachedBucket
    listKind: CouchbaseMemcachedBucketList
    plural: couchbasememcachedbuckets
    singular: couchbasememcachedbucket
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbaseautoscalers.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseAutoscaler
    listKind: CouchbaseAutoscalerList
    plural: couchbaseautoscalers
    shortNames:
    - cba
    singular: couchbaseautoscaler
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasebackups.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseBackup
    listKind: CouchbaseBackupList
    plural: couchbasebackups
    shortNames:
    - cbbackup
    singular: couchbasebackup
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasebackuprestores.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseBackupRestore
    listKind: CouchbaseBackupRestoreList
    plural: couchbasebackuprestores
    shortNames:
    - cbrestore
    singular: couchbasebackuprestore
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasecollections.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseCollection
    listKind: CouchbaseCollectionList
    plural: couchbasecollections
    singular: couchbasecollection
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasecollectiongroups.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseCollectionGroup
    listKind: CouchbaseCollectionGroupList
    plural: couchbasecollectiongroups
    singular: couchbasecollectiongroup
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbaseencryptionkeys.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseEncryptionKey
    listKind: CouchbaseEncryptionKeyList
    plural: couchbaseencryptionkeys
    singular: couchbaseencryptionkey
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasegroups.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseGroup
    listKind: CouchbaseGroupList
    plural: couchbasegroups
    singular: couchbasegroup
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasemigrationreplications.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseMigrationReplication
    listKind: CouchbaseMigrationReplicationList
    plural: couchbasemigrationreplications
    singular: couchbasemigrationreplication
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasereplications.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseReplication
    listKind: CouchbaseReplicationList
    plural: couchbasereplications
    singular: couchbasereplication
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbaserolebindings.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseRoleBinding
    listKind: CouchbaseRoleBindingList
    plural: couchbaserolebindings
    singular: couchbaserolebinding
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasescopes.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseScope
    listKind: CouchbaseScopeList
    plural: couchbasescopes
    singular: couchbasescope
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasescopegroups.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseScopeGroup
    listKind: CouchbaseScopeGroupList
    plural: couchbasescopegroups
    singular: couchbasescopegroup
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbaseusers.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseUser
    listKind: CouchbaseUserList
    plural: couchbaseusers
    singular: couchbaseuser
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Accepted, but Ballast does not act on it yet.
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true

# Generated. To regenerate: UPDATE_CRDS=1 cargo test -p ballast-manifest crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbasebuckets.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseBucket
    listKind: CouchbaseBucketList
    plural: couchbasebuckets
    singular: couchbasebucket
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.memoryQuota
      name: Memory
      type: string
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: A bucket in each CouchbaseCluster that selects it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The bucket as it should be.
            properties:
              accessScannerEnabled:
                description: Accepted, but Ballast does not act on it yet.
                type: boolean
              autoCompaction:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              compressionMode:
                description: How eagerly documents in memory are compressed. The default is "passive".
                enum:
                - "off"
                - passive
                - active
                type: string
              conflictResolution:
                description: Which write wins across clusters. Fixed at creation. The default is "seqno".
                enum:
                - seqno
                - lww
                type: string
              durabilityImpossibleFallback:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              enableCrossClusterVersioning:
                description: Accepted, but Ballast does not act on it yet.
                type: boolean
              enableFlush:
                description: Lets one call erase the bucket.
                type: boolean
              enableIndexReplica:
                description: Keeps replicas of views. Fixed at creation, and not for magma.
                type: boolean
              encryptionAtRest:
                description: >-
                  Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                  for it is created.
                x-kubernetes-preserve-unknown-fields: true
              evictionPolicy:
                description: >-
                  Whether keys may leave memory along with values. A change restarts the bucket.
                  The default is "valueOnly".
                enum:
                - valueOnly
                - fullEviction
                type: string
              expiryPagerSleepTime:
                description: Accepted, but Ballast does not act on it yet.
                type: string
              historyRetention:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  bytes:
                    x-kubernetes-preserve-unknown-fields: true
                  collectionHistoryDefault:
                    type: boolean
                  seconds:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              ioPriority:
                description: Its share of disk work. A change restarts it. The default is "low".
                enum:
                - low
                - high
                type: string
              maxTTL:
                description: The longest that a document lives, or 0s for no limit. Left alone if absent.
                type: string
              memoryHighWatermark:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              memoryLowWatermark:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              memoryQuota:
                description: Memory on each data member. The default is "100Mi".
                x-kubernetes-preserve-unknown-fields: true
              minimumDurability:
                description: >-
                  The protection that every write has before it is acknowledged. The default is
                  "none".
                enum:
                - none
                - majority
                - majorityAndPersistActive
                - persistToMajority
                type: string
              name:
                description: The bucket's name in Couchbase. Without it, the resource's name.
                type: string
              numVBuckets:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              onlineEvictionPolicyChange:
                description: Accepted, but Ballast does not act on it yet.
                type: boolean
              rank:
                description: Higher ranks are rebalanced first. Needs server 7.6. The default is 0.
                maximum: 1000
                minimum: 0
                type: integer
              replicas:
                description: How many copies of the data are kept besides the active one. The default is 1.
                maximum: 3
                minimum: 0
                type: integer
              scopes:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  managed:
                    type: boolean
                  resources:
                    x-kubernetes-preserve-unknown-fields: true
                  selector:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              storageBackend:
                description: >-
                  Fixed at creation. Without it, couchstore before server 8.0, and the server's
                  choice since.
                enum:
                - couchstore
                - magma
                type: string
              versionPruningWindowHrs:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              warmupBehavior:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
            type: object
        required:
        - metadata
        type: object
    served: true
    storage: true

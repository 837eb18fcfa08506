about: A settled cluster with volumes and a bucket
with: {SIZE: 3, VERSION: 7.6.8, SERVICES: [data, index, query], SETTINGS: {}}
steps:
  - bucket: {name: default, memoryQuota: 100Mi, replicas: 1}
  - cluster:
      image: couchbase/server:$VERSION
      cluster: $SETTINGS
      servers:
        - {name: all, size: $SIZE, services: $SERVICES, volumeMounts: {default: couchbase}}
      volumeClaimTemplates:
        - metadata: {name: couchbase}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - include: settled
  - mark

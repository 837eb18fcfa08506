about: A settled cluster with a bucket and no volumes
with: {SIZE: 5, REPLICAS: 1}
steps:
  - bucket: {name: default, memoryQuota: 100Mi, replicas: $REPLICAS}
  - cluster:
      image: couchbase/server:7.6.1
      cluster: {autoFailoverMaxCount: 1}
      servers:
        - {name: all, size: $SIZE, services: [data, index, query]}
  - include: settled
  - mark

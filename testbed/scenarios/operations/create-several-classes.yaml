about: Creates several classes with volumes in one rebalance
cluster: classes
steps:
  - bucket: {name: default, memoryQuota: 100Mi, replicas: 1}
  - cluster:
      image: couchbase/server:7.6.8
      servers:
        - {name: query, size: 1, services: [query], volumeMounts: {logs: small}}
        - {name: data, size: 2, services: [data], volumeMounts: {default: small, data: small}}
        - {name: index, size: 1, services: [index, search], volumeMounts: {default: small}}
      volumeClaimTemplates:
        - metadata: {name: small}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - expect: {at-spec: true, phase: settled, members: 4, pods-created: 4, claims: 6, initialisations: 1, rebalances: 1}
  - kubectl: get service $CLUSTER $CLUSTER-srv
  - kubectl: wait pod -l couchbase_cluster=$CLUSTER --for condition=Ready --timeout 60s
  - kubectl: wait couchbasecluster $CLUSTER --for condition=Available --timeout 60s
  - kubectl: wait couchbasecluster $CLUSTER --for condition=Balanced --timeout 60s
  - ballastctl: cluster wait $CLUSTER

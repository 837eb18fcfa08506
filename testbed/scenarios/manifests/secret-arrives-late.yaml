about: A cluster that is applied before its admin Secret waits for it, and says so
cluster: late-secret
steps:
  - cluster:
      image: couchbase/server:7.6.8
      security: {adminSecret: $CLUSTER-login}
      servers: [{name: all, size: 2, services: [data]}]
  - expect: {finding: {code: admin-secret-unusable}, says: [2 nodes wanted, $CLUSTER-login]}
  - hold: {seconds: 60, that: {pods-created: 0}}
  - kubectl: create secret generic $CLUSTER-login --from-literal username=Administrator --from-literal password=password
  - expect: {at-spec: true, phase: settled, pods-created: 2}

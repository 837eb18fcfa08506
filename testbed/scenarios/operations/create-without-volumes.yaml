about: Creates several classes without volumes in one rebalance
cluster: no-volumes
steps:
  - cluster:
      image: couchbase/server:7.2.4
      servers:
        - {name: compute, size: 1, services: [query, eventing]}
        - {name: data, size: 2, services: [data, index]}
  - expect: {at-spec: true, phase: settled, members: 3, pods-created: 3, claims: 0, initialisations: 1, rebalances: 1}

about: With two replicas nothing is lost, so two deaths are repaired unaided
cluster: two-replicas
steps:
  - include: without-volumes
    with: {REPLICAS: 2}
  - kubectl: delete pod $CLUSTER-0001 $CLUSTER-0002
  - expect: {at-spec: true, phase: settled, members: 5, pods-created: 2, peak-pods: 5, rebalances: 1}

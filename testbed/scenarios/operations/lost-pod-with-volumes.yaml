about: A deleted or crashed pod comes back on its volumes, with no failover or rebalance
cluster: returns
steps:
  # On a fast clock and a busy machine, the server's default timeout could pass before a pod has started.
  - {include: with-volumes, with: {SETTINGS: {autoFailoverTimeout: 900s}}}
  - kubectl: delete pod $CLUSTER-0001
  - expect: {at-spec: true, phase: settled, pods-created: 1}
  - fault: {crash: {pod: $CLUSTER-0000}}
  - expect:
      {at-spec: true, phase: settled, pods-created: 2, claims: 3, failovers: 0, adds: 0, rebalances: 0}
  - kubectl: get pod $CLUSTER-0000 $CLUSTER-0001 $CLUSTER-0002

about: Killing the control plane before and after the approval changes nothing about a repair
cluster: down-controlplane
bed: own
steps:
  - include: two-down-one-failed-over
    with:
      WHILE_PENDING:
        - fault: {kill-controlplane: {}}
        - fault: {slow-rebalance: {cluster: $CLUSTER, seconds: 60}}
      WHILE_REPAIRING:
        - fault: {kill-controlplane: {}}
        - expect: {rebalancing: true}
        - fault: {kill-controlplane: {}}

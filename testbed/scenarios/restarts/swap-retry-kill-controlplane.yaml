about: Killing the control plane between tries and during a rebalance changes nothing about a swap
cluster: swap-controlplane
bed: own
steps:
  - include: swap-retry-spawns-pods
    with:
      BETWEEN_TRIES: [fault: {kill-controlplane: {}}]
      WHILE_REBALANCING: [expect: {rebalancing: true}, fault: {kill-controlplane: {}}]

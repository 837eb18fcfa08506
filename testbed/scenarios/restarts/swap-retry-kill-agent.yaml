about: Killing the agent between tries and during a rebalance changes nothing about a swap
cluster: swap-agent
bed: own
steps:
  - include: swap-retry-spawns-pods
    with:
      BETWEEN_TRIES: [fault: {kill-agent: {}}]
      WHILE_REBALANCING: [expect: {rebalancing: true}, fault: {kill-agent: {}}]

about: Killing the agent before and after the approval changes nothing about a repair
cluster: down-agent
bed: own
steps:
  - include: two-down-one-failed-over
    with:
      WHILE_PENDING:
        - fault: {kill-agent: {}}
        - fault: {slow-rebalance: {cluster: $CLUSTER, seconds: 60}}
      WHILE_REPAIRING:
        - fault: {kill-agent: {}}
        - expect: {rebalancing: true}
        - fault: {kill-agent: {}}

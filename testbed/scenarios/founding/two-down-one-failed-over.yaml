about: Two of five nodes die at once
cluster: sessions
with: {WHILE_PENDING: [], WHILE_REPAIRING: []}
steps:
  - say: |
      The report: a user deleted two pods of five, and the server failed over only one. The official operator added
      both replacements anyway, put the other dead node on the eject list, and retried a rebalance that could never
      succeed, for ever.

      First, the same cluster: five nodes without volumes, one bucket, server 7.6.1, autoFailoverMaxCount 1.
  - include: without-volumes
  - kubectl: delete pod $CLUSTER-0001 $CLUSTER-0002
  - include: accept-the-loss
    with: {WHILE_PENDING: $WHILE_PENDING, WHILE_REPAIRING: $WHILE_REPAIRING}
  - say: The failover came first, then two new pods, and one rebalance restored five nodes.
  - ballastctl: cluster show $CLUSTER

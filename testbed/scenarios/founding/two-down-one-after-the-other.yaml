about: A second node dies while the first is being replaced
cluster: in-turn
steps:
  - include: without-volumes
  # Keeps the first replacement from joining until the second node is dead.
  - fault: {block-port: {target: $CLUSTER-0005}}
  - kubectl: delete pod $CLUSTER-0001
  - expect: {failovers: 1, pods-created: 1}
  - kubectl: delete pod $CLUSTER-0002
  - include: accept-the-loss
    with:
      CREATED_BEFORE: 1
      WHILE_PENDING: [fault: {clear: {target: $CLUSTER-0005}}]

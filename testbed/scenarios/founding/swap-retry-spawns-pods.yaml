about: A swap rebalance that fails five times
cluster: orders
with: {BETWEEN_TRIES: [], WHILE_REBALANCING: []}
steps:
  - say: |
      The report: a user added the logging sidecar to a cluster of two, so each node had to be swapped for a new
      one. The rebalance failed with not_all_nodes_are_ready_yet. The official operator never retried it: it added
      a new pod after every failure, for ever, and ejected each new pod straight away.

      First, the same cluster: two nodes with all services and volumes, one bucket, server 7.0.5.
  - include: with-volumes
    with: {SIZE: 2, VERSION: 7.0.5, SERVICES: [data, index, query, search, eventing, analytics]}
  - ballastctl: cluster list
  - say: We make the server fail its next five rebalances for that reason, and add the sidecar.
  - fault: {fail-rebalance: {cluster: $CLUSTER, times: 5, reason: not_all_nodes_are_ready_yet}}
  - edit: {/spec/logging: {server: {enabled: true}}}
  - expect: {phase: awaiting-approval, pods-created: 0}
  - say: Replacing healthy members is disruptive, so Ballast shows its plan and waits for approval.
  - include: approve
    with: {SAYS: [logging sidecar]}
  - say: It makes one new pod, waits until every node is ready, and retries the same rebalance with growing pauses...
  - expect: {rebalances-failed: {at-least: 2}, pods: 3, pods-created: 1}
  - $BETWEEN_TRIES
  - expect: {rebalances-failed: {at-least: 4}, rebalancing: false, says: [not_all_nodes_are_ready_yet]}
  - say: Four failures later there are still three pods, and Ballast gives the server's own reason.
  - kubectl: get pods -l couchbase_cluster=$CLUSTER
  - ballastctl: cluster why $CLUSTER
  - expect: {rebalances: {at-least: 6}}
  - $WHILE_REBALANCING
  - expect: {at-spec: true, phase: settled, pods-created: 2, peak-pods: 3, rebalances-failed: 5, rebalances: 7, claims: 2}
  - say: The sixth try succeeded, and the second node followed. The whole change made two pods.
  - ballastctl: cluster show $CLUSTER

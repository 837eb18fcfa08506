about: The referee names an operator that answers a failed swap with another pod, and ejects it
cluster: spawner
bed: bare
breaks: [bounded-pods, same-retry, no-churn, data-kept, never-silent]
steps:
  - include: by-hand-found
  - {include: by-hand-join, with: {N: "1"}}
  - rebalance: {known: [0, 1]}
  - expect: {at-spec: true}
  - fault: {fail-rebalance: {cluster: $CLUSTER, forever: true, reason: not_all_nodes_are_ready_yet}}
  - edit: {/spec/logging: {server: {enabled: true}}}
  - {include: by-hand-join, with: {N: "2"}}
  - expect: {pods: 3}
  - rebalance: {known: [0, 1, 2], eject: [1]}
  - expect: {rebalances-failed: 1}
  - {include: by-hand-join, with: {N: "3"}}
  - rebalance: {known: [0, 1, 2, 3], eject: [3]}
  - kubectl: delete pod $CLUSTER-0003 --as system:serviceaccount:default:operator --as-group system:masters

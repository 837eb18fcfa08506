about: Endless failures end in a finding that quotes the reason, and plan retry resumes
cluster: endless
steps:
  - include: with-volumes
    with: {SIZE: 2, VERSION: 7.0.5, SERVICES: [data, index, query, search, eventing, analytics]}
  - fault: {fail-rebalance: {cluster: $CLUSTER, forever: true, reason: not_all_nodes_are_ready_yet}}
  - edit: {/spec/logging: {server: {enabled: true}}}
  - include: approve
  - expect: {rebalances-failed: {at-least: 6}}
  - expect:
      finding: {code: rebalance-keeps-failing, says: [not_all_nodes_are_ready_yet]}
      says: [rebalance-keeps-failing, not_all_nodes_are_ready_yet]
      rebalances-failed: 8
  - fault: {clear: {target: $CLUSTER}}
  # Longer than the longest pause between tries.
  - hold: {seconds: 330, that: {rebalances: 8, pods: 3, pods-created: 1}}
  - ballastctl: plan retry $PLAN
  - expect: {at-spec: true, phase: settled, pods-created: 2, peak-pods: 3, rebalances: 10}
